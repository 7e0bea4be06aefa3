"""The running means and variances of normalising vector wrappers, ours and Gymnasium's."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
from gymnasium.wrappers import vector as gymnasium_wrappers

from envbatch import wrappers

# By the names that a file of statistics gives them. Each has a mean, a var and a count.
Statistics = Mapping[str, Any]
PARTS = ("mean", "var", "count")


def held_by(wrapper: Any) -> Statistics | None:
    """The wrapper's own objects, which it goes on updating."""
    if isinstance(wrapper, wrappers.NormalizeObservation | wrappers.NormalizeReward):
        return wrapper._statistics()
    if isinstance(wrapper, gymnasium_wrappers.NormalizeObservation):
        return {"observations": wrapper.obs_rms}
    if isinstance(wrapper, gymnasium_wrappers.NormalizeReward):
        return {"returns": wrapper.return_rms}
    return None


def wrapper_name(statistics: Statistics) -> str:
    return "NormalizeReward" if "returns" in statistics else "NormalizeObservation"


def give(wrapper: Any, saved: Statistics) -> None:
    def shapes(statistics: Statistics) -> dict[str, Any]:
        return {name: np.shape(each.mean) for name, each in statistics.items()}

    own = held_by(wrapper) or {}
    if shapes(own) != shapes(saved):
        raise ValueError(
            f"The stored statistics have the shapes {shapes(saved)}, but {type(wrapper).__name__} "
            f"has {shapes(own)} in these envs."
        )
    for name, each in own.items():
        # Gymnasium's wrapper computes in the observations' own precision.
        dtype = np.asarray(each.mean).dtype
        each.mean, each.var = (np.array(x, dtype)[()] for x in (saved[name].mean, saved[name].var))
        each.count = float(saved[name].count)


def to_json(statistics: Statistics) -> dict[str, Any]:
    return {
        name: {part: np.asarray(getattr(each, part)).tolist() for part in PARTS}
        for name, each in statistics.items()
    }


def from_json(description: Any) -> Statistics:
    """The values may be arrays too."""
    try:
        statistics = {
            name: SimpleNamespace(**{part: np.array(each[part], np.float64) for part in PARTS})
            for name, each in description.items()
        }
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ValueError(f"Statistics need a mean, a var and a count: {error!r}") from None
    for name, each in statistics.items():
        if each.mean.shape != each.var.shape or each.count.ndim:
            raise ValueError(f"The mean, the var and the count of {name} do not fit each other.")
    return statistics
