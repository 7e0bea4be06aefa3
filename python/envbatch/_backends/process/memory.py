"""The arrays that a pool and its workers share, each with a row for every env."""

import math
import mmap
from typing import Any

import numpy as np
from gymnasium import Space
from numpy.typing import NDArray

from envbatch._backends.process import region
from envbatch._core import Doorbells
from envbatch._vector.space_tree import SpaceTree, holds_arrays

_CACHE_LINE = 64


class SharedArrays:
    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        num_envs: int,
        num_workers: int,
        shares_observations: bool,
    ) -> None:
        self.observation_tree = SpaceTree(observation_space)
        self.action_tree = SpaceTree(action_space)
        self._num_envs, self._shares_observations = num_envs, shares_observations
        self._num_workers = num_workers
        self._buffer: mmap.mmap | None = None
        self._lay_out()

    def reserve(self, memory: int) -> None:
        """For the pool, before any worker attaches."""
        try:
            buffer = region.reserve(memory, self.size)
        except OSError as error:
            raise MemoryError(
                f"{self._num_envs:,} envs need {self.size / 1e6:,.1f} MB of shared memory, which "
                f"the system refused: {error.strerror}. Use fewer, or pass shared_memory=False."
            ) from None
        self._use(buffer)

    def attach(self, memory: int) -> None:
        self._use(region.attach(memory, self.size))

    def _use(self, buffer: mmap.mmap) -> None:
        self._buffer = buffer
        self.doorbells = Doorbells(np.frombuffer(self._buffer, np.uint8), self._num_workers)
        self._lay_out()

    def _lay_out(self) -> None:
        self.size = Doorbells.bytes_for(self._num_workers)
        # The pool writes these two. None stands for a leaf whose values are sent as messages.
        self.actions = self._arrays_of(self.action_tree, True)
        self.has_ended = self._array(bool)
        # The workers write the rest.
        self.observations = self._arrays_of(self.observation_tree, self._shares_observations)
        self.rewards = self._array(np.float64)
        self.terminated = self._array(bool)
        self.truncated = self._array(bool)

    def _arrays_of(self, tree: SpaceTree, is_shared: bool) -> list[NDArray[Any] | None]:
        return [
            self._array(leaf.dtype, leaf.shape or ()) if is_shared and holds_arrays(leaf) else None
            for leaf in tree.leaves
        ]

    def _array(self, dtype: Any, row_shape: tuple[int, ...] = ()) -> NDArray[Any]:
        shape, start = (self._num_envs, *row_shape), self.size
        self.size += -(-math.prod(shape) * np.dtype(dtype).itemsize // _CACHE_LINE) * _CACHE_LINE
        if self._buffer is None:
            return np.empty(0, dtype)
        # An unpickled dtype is a copy, which NumPy compares and converts more slowly.
        return np.ndarray(shape, np.dtype(dtype).type, self._buffer, start)
