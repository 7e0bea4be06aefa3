"""Gymnasium's rules for seeding a batch, and a record of each env's last seed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._support.inputs import whole_number, without_tensors
from envbatch._vector.errors import as_gymnasiums_too

Seeds = Sequence[int | None]

# Gymnasium's `np_random_seed` for a generator that was set and not seeded.
UNKNOWN_SEED = -1
# Every env's seed is padded to the longest, so one enormous seed would cost memory for all.
_MOST_SEED_BITS = 1024


def random_seeds(num_envs: int) -> range:
    first = np.random.SeedSequence().entropy
    assert isinstance(first, int)
    return range(first, first + num_envs)


def seeds_of(seed: Any, num_envs: int, mask: NDArray[np.bool_] | None = None) -> Seeds | None:
    """A seed for each env, or None for an env whose generator carries on."""
    seed = without_tensors(seed)
    if seed is None:
        return None
    seeds: Seeds
    with as_gymnasiums_too():
        if isinstance(seed, list | tuple | range) or np.ndim(seed) > 0:
            if len(seed) != num_envs:
                raise ValueError(f"There are {num_envs} envs but {len(seed)} seeds.")
            seeds = [None if each is None else _checked(each) for each in seed]
        else:
            seeds = range(_checked(seed), _checked(seed) + num_envs)
    if mask is None:
        return seeds
    return [each if chosen else None for each, chosen in zip(seeds, mask.tolist(), strict=True)]


def as_words(seeds: Seeds | None) -> tuple[NDArray[np.uint32], NDArray[np.bool_]] | None:
    """The form that the engine takes."""
    if seeds is None:
        return None
    size = 4 * (max(each or 0 for each in seeds).bit_length() // 32 + 1)
    rows = np.fromiter(
        ((each or 0).to_bytes(size, "little") for each in seeds), f"S{size}", len(seeds)
    )
    return rows.view("<u4"), np.fromiter((each is not None for each in seeds), bool, len(seeds))


class SeedRecord:
    def __init__(self, seeds: Sequence[int]) -> None:
        # A range for as long as it can be: a list of a million seeds takes 40 MB.
        self.seeds = seeds

    def note_reset(self, seeds: Seeds | None) -> None:
        if isinstance(seeds, range):
            self.seeds = seeds
        elif seeds is not None:
            for env, seed in enumerate(seeds):
                if seed is not None:
                    self.note(env, seed)

    def note(self, env: int, seed: int) -> None:
        if not isinstance(self.seeds, list):
            self.seeds = list(self.seeds)
        self.seeds[env] = seed


def _checked(seed: Any) -> int:
    number = whole_number("A seed", seed, 0)
    if number.bit_length() > _MOST_SEED_BITS:
        raise ValueError(f"A seed has at most {_MOST_SEED_BITS} bits, not {number.bit_length()}.")
    return number
