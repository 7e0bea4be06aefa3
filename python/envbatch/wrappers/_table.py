"""Each env's latest result, for wrappers that step envs a different number of times."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space
from numpy.typing import NDArray

from envbatch._vector.results import Info
from envbatch._vector.space_tree import SpaceTree

Ids = NDArray[np.integer[Any]]


class InfoTable:
    def __init__(self, size: int) -> None:
        self._size = size
        self._values: dict[str, Any] = {}
        self._masks: dict[str, NDArray[np.bool_]] = {}
        self._has_mask: set[str] = set()

    def put(self, envs: Ids, info: Mapping[str, Any], rows: Any = slice(None)) -> None:
        """Replaces these envs' infos by those `rows` of `info`."""
        for key, mask in self._masks.items():
            mask[envs] = False
            if isinstance(table := self._values[key], InfoTable):
                table.put(envs, {})
        self.add(envs, info, rows)

    def add(self, envs: Ids, info: Mapping[str, Any], rows: Any = slice(None)) -> None:
        for key, values in info.items():
            if key == "env_id" or (key.startswith("_") and key[1:] in info):
                continue
            if key not in self._values:
                self._values[key], self._masks[key] = self._like(values), np.zeros(self._size, bool)
            if isinstance(values, dict):
                self._values[key].put(envs, values, rows)
            else:
                if (dtype := np.result_type(self._values[key], values)) != self._values[key].dtype:
                    self._values[key] = self._values[key].astype(dtype)
                self._values[key][envs] = values[rows]
            self._masks[key][envs] = info[f"_{key}"][rows] if f"_{key}" in info else True
            if f"_{key}" in info:
                self._has_mask.add(key)

    def take(self, envs: Ids) -> Info:
        info: Info = {}
        for key, values in self._values.items():
            if not (mask := self._masks[key][envs]).any():
                continue
            if isinstance(values, InfoTable):
                info[key] = values.take(envs)
            else:
                info[key] = values[envs]
                info[key][~mask] = None if values.dtype == object else 0
            if key in self._has_mask:
                info[f"_{key}"] = mask
        return info

    def _like(self, values: Any) -> Any:
        if isinstance(values, dict):
            return InfoTable(self._size)
        return np.zeros((self._size, *values.shape[1:]), values.dtype)


class ResultTable:
    def __init__(self, space: Space[Any], size: int) -> None:
        self._tree = SpaceTree(space)
        self.leaves = [
            np.zeros((size, *(leaf.shape or ())), leaf.dtype) for leaf in self._tree.leaves
        ]
        self.rewards = np.zeros(size)
        self.terminated, self.truncated = np.zeros(size, bool), np.zeros(size, bool)
        self.info = InfoTable(size)

    def put(self, envs: Ids, result: Any, rows: Any = slice(None)) -> None:
        self.put_observations(envs, result[0], rows)
        for column, values in zip(
            (self.rewards, self.terminated, self.truncated), result[1:4], strict=True
        ):
            column[envs] = values[rows]
        self.info.put(envs, result[4], rows)

    def put_observations(self, envs: Ids, observations: Any, rows: Any) -> None:
        for column, values in zip(self.leaves, self._tree.flatten(observations, ""), strict=True):
            column[envs] = values[rows]

    def observations(self, envs: Ids) -> Any:
        return self._tree.nest(column[envs] for column in self.leaves)

    def take(self, envs: Ids) -> Any:
        outcomes = self.rewards[envs], self.terminated[envs], self.truncated[envs]
        return self.observations(envs), *outcomes, self.info.take(envs)
