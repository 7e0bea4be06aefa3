"""The caller's own arrays, for `step(actions, out=...)`."""

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from envbatch._support.inputs import is_tensor
from envbatch._vector.results import StepResult
from envbatch._vector.space_tree import SpaceTree, holds_arrays


class Buffers(NamedTuple):
    """Arrays or CPU tensors for `step` to write into. `envs.allocate()` makes a set.

    Args:
        observations: Nested as the observation space is, if that is a Tuple or a Dict.
        rewards: A number for each env, in the dtype that `step` gives.
        terminated: A bool for each env.
        truncated: A bool for each env.

    Example:
        >>> import envbatch
        >>> envs = envbatch.make_vec("CartPole-v1", 2)
        >>> _ = envs.reset(seed=0)
        >>> buffers = envs.allocate()
        >>> _ = envs.step([0, 1], out=buffers)
        >>> buffers.rewards.tolist()
        [1.0, 1.0]
    """

    observations: Any
    rewards: Any
    terminated: Any
    truncated: Any


class BufferFormat:
    """Lists of arrays are in the engine's order: reward, terminated, truncated, observations."""

    def __init__(
        self, observations: SpaceTree, num_envs: int, reward_type: type[np.number[Any]] = np.float64
    ) -> None:
        self._tree, self.reward_type = observations, reward_type
        self._layouts = [
            ("rewards", np.dtype(reward_type), (num_envs,)),
            ("terminated", np.dtype(bool), (num_envs,)),
            ("truncated", np.dtype(bool), (num_envs,)),
            *(
                (f"observations{path}", np.dtype(leaf.dtype), (num_envs, *(leaf.shape or ())))
                for path, leaf in zip(observations.paths, observations.leaves, strict=True)
            ),
        ]
        self._not_arrays = [leaf for leaf in observations.leaves if not holds_arrays(leaf)]

    @property
    def bytes_an_env(self) -> int:
        return sum(dtype.itemsize * math.prod(shape[1:]) for _, dtype, shape in self._layouts)

    def allocate(self) -> Buffers:
        self._require_arrays()
        rewards, terminated, truncated, *parts = (
            np.zeros(shape, dtype) for _, dtype, shape in self._layouts
        )
        return Buffers(self._tree.nest(parts), rewards, terminated, truncated)

    def step_into(
        self, out: Any, step: Callable[[Any, list[NDArray[Any]]], StepResult], actions: Any
    ) -> StepResult:
        """Checks the buffers before any env moves. `step` may write into their arrays itself."""
        arrays = self.arrays_of(out)
        observations, rewards, terminated, truncated, info = step(actions, arrays)
        results = rewards, terminated, truncated, *self._tree.flatten(observations, "")
        for array, result in zip(arrays, results, strict=True):
            if array is not result:
                array[...] = result
        return out[0], out[1], out[2], out[3], info

    def arrays_of(self, out: Any) -> list[NDArray[Any]]:
        """Checked NumPy views of the caller's memory."""
        if not isinstance(out, tuple | list) or len(out) != len(Buffers._fields):
            raise TypeError(
                "out must be (observations, rewards, terminated, truncated), as envs.allocate() "
                f"makes it, not this {type(out).__name__}."
            )
        self._require_arrays()
        try:
            parts = self._tree.flatten(out[0], "out.observations")
        except ValueError as error:
            raise TypeError(str(error)) from None

        arrays = [
            _writable_view(buffer, *layout)
            for buffer, layout in zip((*out[1:], *parts), self._layouts, strict=True)
        ]
        for first, second in itertools.combinations(arrays, 2):
            if np.shares_memory(first, second):
                raise ValueError("Two of the arrays in out overlap. No env was stepped.")
        return arrays

    def _require_arrays(self) -> None:
        if self._not_arrays:
            raise ValueError(
                f"Buffers hold arrays, and the observations have {self._not_arrays[0]}."
            )


def _writable_view(
    buffer: Any, name: str, dtype: np.dtype[Any], shape: tuple[int, ...]
) -> NDArray[Any]:
    if is_tensor(buffer):
        if buffer.requires_grad or not buffer.is_cpu:
            raise ValueError(f"out.{name} must be on the CPU and must not track gradients.")
        buffer = buffer.numpy()
    if not isinstance(buffer, np.ndarray):
        raise TypeError(f"out.{name} must be an array or a tensor, not {type(buffer).__name__}.")
    if buffer.dtype != dtype or buffer.shape != shape:
        raise ValueError(
            f"out.{name} must be {dtype} of shape {shape}, not {buffer.dtype} of shape "
            f"{buffer.shape}. No env was stepped."
        )
    if not buffer.flags.writeable:
        raise ValueError(f"out.{name} is read-only. No env was stepped.")
    return buffer
