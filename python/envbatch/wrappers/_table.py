"""Results that wait to be handed out, for whatever steps envs a different number of times."""

from typing import Any

import numpy as np
from gymnasium import Space
from numpy.typing import NDArray

from envbatch._vector.space_tree import SpaceTree, holds_arrays
from envbatch.wrappers._info_rows import InfoRows

Ids = NDArray[np.integer[Any]]


class WaitingInfos:
    """An env has at most one here. Each keeps its own keys, shapes and types until it leaves."""

    def __init__(self, num_envs: int) -> None:
        self._num_envs = num_envs
        self._pieces: list[tuple[Ids, InfoRows]] = []

    def put(self, envs: Ids, info: InfoRows, rows: Ids | None = None) -> None:
        """Keeps a copy of these `rows` of `info`, or of all, as those of `envs`."""
        if len(envs) and not info.is_empty:
            self._pieces.append((envs, info.copy() if rows is None else info.take(rows)))

    def pop(self, envs: Ids) -> InfoRows:
        if not self._pieces:
            return InfoRows(len(envs), {})
        if len(self._pieces) == 1 and np.array_equal(self._pieces[0][0], envs):
            return self._pieces.pop()[1]
        place_of = np.full(self._num_envs, -1)
        place_of[envs] = np.arange(len(envs))
        leaving, staying = [], []
        for owners, info in self._pieces:
            places = place_of[owners]
            (rows,), (others,) = (places >= 0).nonzero(), (places < 0).nonzero()
            if len(rows):
                leaving.append((info.take(rows) if len(others) else info, places[rows]))
            if len(others):
                staying.append((owners[others], info.take(others) if len(rows) else info))
        self._pieces = staying
        return InfoRows.merged(leaving, len(envs))

    def clear(self) -> None:
        self._pieces = []


class InfoTable:
    """Only for pickles of envbatch 0.1.0's adapters, which hold one that nothing reads."""


class ResultTable:
    """Each env's latest observation, reward and flags."""

    def __init__(self, space: Space[Any], size: int) -> None:
        self._tree = SpaceTree(space)
        self.leaves = [
            np.zeros((size, *(leaf.shape or ())), leaf.dtype)
            if holds_arrays(leaf)
            else np.empty(size, object)
            for leaf in self._tree.leaves
        ]
        self.rewards = np.zeros(size)
        self.terminated, self.truncated = np.zeros(size, bool), np.zeros(size, bool)

    def put(self, envs: Ids, result: Any) -> None:
        self.put_observations(envs, result[0], slice(None))
        self.rewards[envs], self.terminated[envs], self.truncated[envs] = result[1:4]

    def put_observations(self, envs: Ids, observations: Any, rows: Any) -> None:
        leaves = self._tree.flatten(observations, "The observations")
        for column, values in zip(self.leaves, leaves, strict=True):
            # Text and the like come as a tuple.
            is_tuple = isinstance(values, tuple)
            column[envs] = (np.fromiter(values, object) if is_tuple else values)[rows]

    def observations(self, envs: Ids) -> Any:
        return self._tree.nest(
            [tuple(each[envs]) if each.dtype.hasobject else each[envs] for each in self.leaves]
        )

    def take(self, envs: Ids) -> tuple[Any, ...]:
        outcomes = self.rewards[envs], self.terminated[envs], self.truncated[envs]
        return self.observations(envs), *outcomes
