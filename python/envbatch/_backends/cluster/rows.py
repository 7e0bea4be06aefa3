"""Takes rows from batches, and joins batches, as if one vector env had made them."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Space
from numpy.typing import NDArray

from envbatch._vector.results import Info, StepResult
from envbatch._vector.space_tree import SpaceTree

Rows = NDArray[np.integer[Any]]


class Results:
    """Whole results. ale-py's layout is dense: it has no masks, and a final row for every env."""

    def __init__(self, observation_space: Space[Any], is_dense: bool) -> None:
        self.observations, self._is_dense = SpaceTree(observation_space), is_dense

    def take(self, result: StepResult, rows: Rows) -> StepResult:
        observations, rewards, terminated, truncated, info = result
        taken = _take_info(info, rows)
        if self._is_dense and not (terminated[rows] | truncated[rows]).any():
            taken = _without_finals(taken)
        taken_observations = self.observations.take(observations, rows)
        return taken_observations, rewards[rows], terminated[rows], truncated[rows], taken

    def join(
        self, results: Sequence[StepResult], into: Sequence[NDArray[Any]] | None = None
    ) -> StepResult:
        """New arrays, or for the observations those given."""
        observations, *outcomes, infos = zip(*results, strict=True)
        if self._is_dense and (ended := [info for info in infos if "final_obs" in info]):
            infos = tuple(
                self.with_finals(info, seen, "final_info" in ended[0]) | info
                for info, seen in zip(infos, observations, strict=True)
            )
        rewards, terminated, truncated = map(np.concatenate, outcomes)
        info = _join_infos(infos, [len(each) for each in outcomes[0]])
        return self.observations.join(observations, into), rewards, terminated, truncated, info

    @staticmethod
    def with_finals(info: Info, observations: Any, has_final_info: bool) -> Info:
        """The dense final values of envs whose episodes go on."""
        finals = {"final_obs": observations}
        return finals | {"final_info": _without_finals(info)} if has_final_info else finals


def _without_finals(info: Info) -> Info:
    return {key: value for key, value in info.items() if key not in ("final_obs", "final_info")}


def _take_info(info: Info, rows: Rows) -> Info:
    taken: Info = {
        key: _take_info(value, rows) if isinstance(value, dict) else value[rows]
        for key, value in info.items()
    }
    for key in [key for key in taken if f"_{key}" in taken and not taken[f"_{key}"].any()]:
        del taken[key], taken[f"_{key}"]
    return taken


def _join_infos(infos: Sequence[Info], sizes: Sequence[int]) -> Info:
    joined: Info = {}
    for key in dict.fromkeys(itertools.chain(*infos)):
        first = next(info[key] for info in infos if key in info)
        try:
            if isinstance(first, dict):
                joined[key] = _join_infos([info.get(key, {}) for info in infos], sizes)
            else:
                joined[key] = _join_column(first, [info.get(key) for info in infos], sizes)
        except (AttributeError, TypeError, ValueError) as error:
            raise ValueError(
                f"The envs' values of info[{key!r}] do not fit together: {error}"
            ) from None
    return joined


def _join_column(first: NDArray[Any], parts: Sequence[Any], sizes: Sequence[int]) -> NDArray[Any]:
    """In the first env's type, as in the reference, unless that would cut fractions off."""
    dtype = first.dtype
    floats = [part for part in parts if part is not None and part.dtype.kind == "f"]
    if dtype.kind in "biu" and first.ndim == 1 and any((part % 1 != 0).any() for part in floats):
        dtype = np.dtype(float)
    empty = np.empty if dtype.hasobject else np.zeros
    column, start = empty((sum(sizes), *first.shape[1:]), dtype), 0
    for part, size in zip(parts, sizes, strict=True):
        if part is not None:
            column[start : start + size] = part
        start += size
    return column
