"""One leaf of some envs' observations over time, with each frame of a stack held once."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Film:
    """Moment 0 is the observation before the first step. A stack's frames lie along its first axis.

    The stack at a moment is the `depth` frames from there on. Each is compared with them, and one
    that differs, as after a reset, is kept whole.
    """

    def __init__(self, first: NDArray[Any], depth: int, most_steps: int) -> None:
        self.shape, self.dtype, self._depth, self._steps = first.shape[1:], first.dtype, depth, 0
        stacks = self._by_frame(first)
        self._frames = np.empty((depth + most_steps, *stacks.shape[1:]), first.dtype)
        self._frames[:depth] = stacks
        self._whole: dict[int, tuple[NDArray[np.intp], NDArray[Any]]] = {}

    def add(self, batch: NDArray[Any]) -> None:
        stacks, moment = self._by_frame(batch), self._steps + 1
        newest = moment + self._depth - 1
        self._frames[newest] = stacks[-1]
        if self._depth > 1:
            differences = _as_words(stacks[:-1]) != _as_words(self._frames[moment:newest])
            if len(rows := np.flatnonzero(differences.any(axis=2).any(axis=0))):
                self._whole[moment] = rows, batch[rows]
        self._steps = moment

    def finish(self) -> None:
        self._frames = self._frames[: self._depth + self._steps]

    def read(self, moment: int, out: NDArray[Any]) -> None:
        """`out` must be contiguous."""
        self._by_frame(out)[...] = self._frames[moment : moment + self._depth]
        if moment in self._whole:
            rows, stacks = self._whole[moment]
            out[rows] = stacks

    def _by_frame(self, batch: NDArray[Any]) -> NDArray[Any]:
        return batch.reshape(len(batch), self._depth, -1).swapaxes(0, 1)


def _as_words(frames: NDArray[Any]) -> NDArray[Any]:
    """Wide words compare quickly, and tell apart every two values that have different bits."""
    return frames.view(f"u{math.gcd(frames.shape[-1] * frames.itemsize, 8)}")
