"""NumPy's legacy `RandomState`, as the fields of csrc/core/random_state.hpp."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._vector import seeds
from envbatch._vector.errors import as_gymnasiums_too

_SEEDS = 2**32


def names(prefix: str) -> tuple[str, ...]:
    return tuple(
        f"{prefix}_{each}" for each in ("words", "position", "has_spare_normal", "spare_normal")
    )


def to_fields(generator: Any) -> list[Any]:
    state = generator.get_state(legacy=False) if type(generator) is np.random.RandomState else {}
    if state.get("bit_generator") != "MT19937":
        raise TypeError("it takes a numpy.random.RandomState that was made from a seed")
    bits = state["state"]
    return [bits["key"].tolist(), bits["pos"], state["has_gauss"], state["gauss"]]


def restore(generator: np.random.RandomState, *fields: Any) -> None:
    words, position, has_spare, spare = fields
    key = np.array(words, np.uint32)
    generator.set_state(("MT19937", key, min(position, len(key)), has_spare, spare))


def from_fields(*fields: Any) -> np.random.RandomState:
    restore(generator := np.random.RandomState(0), *fields)
    return generator


def seeds_of(seed: Any, num_envs: int, mask: NDArray[np.bool_] | None) -> seeds.Seeds | None:
    """For a batch's `Traits`."""
    found = seeds.seeds_of(seed, num_envs, mask)
    highest = found[-1] if isinstance(found, range) else max(filter(None, found or ()), default=0)
    if highest >= _SEEDS:
        with as_gymnasiums_too():
            raise ValueError(f"These envs take seeds below 2**32, and {highest} is not one.")
    return found
