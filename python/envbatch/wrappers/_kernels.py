"""The native kernels, and the arrays that they take."""

import functools
from typing import Any

import numpy as np
from gymnasium import Env, Space
from gymnasium.spaces import Box
from numpy.typing import NDArray

from envbatch import _core
from envbatch._support import hardware
from envbatch._support.inputs import as_array


def kernels() -> _core.Kernels:
    return _kernels_for(hardware.instruction_set())


_kernels_for = functools.cache(_core.Kernels)


def is_float(space: Space[Any]) -> bool:
    return isinstance(space, Box) and space.dtype in (np.float32, np.float64)


def rescaling(old: Any, new: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """The factors and offsets that take one Box to another, rounded as Gymnasium rounds them."""
    (low, high), (new_low, new_high) = (old.low, old.high), new
    factors, offsets = np.ones(old.shape, old.dtype), np.zeros(old.shape, old.dtype)
    has_low, has_high = np.isfinite(new_low), np.isfinite(new_high)
    both = has_low & has_high
    span = high[both].astype(np.longdouble) - low[both].astype(np.longdouble)
    factors[both] = (new_high[both] - new_low[both]) / span
    offsets[has_high] = new_high[has_high] - high[has_high]
    offsets[has_low] = factors[has_low] * -low[has_low] + new_low[has_low]
    return factors, offsets


def bounds_like(space: Space[Any], *bounds: Any) -> list[NDArray[Any]]:
    """From numbers, lists or tensors."""
    arrays = [as_array(each) for each in bounds]
    return [np.full(space.shape or (), each) if each.ndim == 0 else each for each in arrays]


class SpacesOnly(Env[Any, Any]):
    """What Gymnasium's single-env wrappers are put on, to check arguments and work out spaces."""

    def __init__(self, envs: Any) -> None:
        self.observation_space = envs.single_observation_space
        self.action_space = envs.single_action_space
