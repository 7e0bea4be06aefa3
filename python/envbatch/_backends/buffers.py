"""The caller's own arrays, for `step(actions, out=...)`."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from envbatch._inputs import is_tensor


class Buffers(NamedTuple):
    """Arrays or CPU tensors for `step` to write into. `envs.allocate()` makes a set."""

    observations: Any
    """A tuple of arrays if the observation space is a Tuple."""
    rewards: Any
    terminated: Any
    truncated: Any


class BufferFormat:
    """Lists of arrays are in the engine's order: reward, terminated, truncated, observations."""

    def __init__(
        self,
        observations: Sequence[tuple[str, np.dtype[Any], tuple[int, ...]]],
        num_envs: int,
        reward_type: type[np.number[Any]] = np.float64,
    ) -> None:
        self._parts = len(observations)
        self._layouts = [
            ("rewards", np.dtype(reward_type), (num_envs,)),
            ("terminated", np.dtype(bool), (num_envs,)),
            ("truncated", np.dtype(bool), (num_envs,)),
            *(("observations", dtype, (num_envs, *shape)) for _, dtype, shape in observations),
        ]

    def allocate(self) -> Buffers:
        rewards, terminated, truncated, *parts = (
            np.zeros(shape, dtype) for _, dtype, shape in self._layouts
        )
        return Buffers(
            parts[0] if self._parts == 1 else tuple(parts), rewards, terminated, truncated
        )

    def arrays_of(self, out: Any) -> list[NDArray[Any]]:
        """Checked NumPy views of the caller's memory."""
        if not isinstance(out, tuple | list) or len(out) != len(Buffers._fields):
            raise TypeError(
                "out must be (observations, rewards, terminated, truncated), as envs.allocate() "
                f"makes it, not this {type(out).__name__}."
            )
        parts = [out[0]] if self._parts == 1 else out[0]
        if not isinstance(parts, tuple | list) or len(parts) != self._parts:
            raise TypeError(f"out.observations must be a tuple of {self._parts} arrays.")

        arrays = [
            _writable_view(buffer, *layout)
            for buffer, layout in zip((*out[1:], *parts), self._layouts, strict=True)
        ]
        for first, second in itertools.combinations(arrays, 2):
            if np.shares_memory(first, second):
                raise ValueError("Two of the arrays in out overlap. No env was stepped.")
        return arrays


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
