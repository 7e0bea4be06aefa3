"""Takes rows from batches, and joins batches, as if one vector env had made them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Space
from numpy.typing import NDArray

from envbatch._vector import infos
from envbatch._vector.results import Info, StepResult
from envbatch._vector.space_tree import SpaceTree

Rows = NDArray[np.integer[Any]]


class Results:
    """Whole results. A dense info has no masks, and a final row for every env."""

    def __init__(self, observation_space: Space[Any], is_dense: bool) -> None:
        self.observations, self._is_dense = SpaceTree(observation_space), is_dense

    def take(self, result: StepResult, rows: Rows) -> StepResult:
        observations, rewards, terminated, truncated, info = result
        taken = infos.take(info, rows)
        if self._is_dense and not (terminated[rows] | truncated[rows]).any():
            taken = _without_finals(taken)
        taken_observations = self.observations.take(observations, rows)
        return taken_observations, rewards[rows], terminated[rows], truncated[rows], taken

    def join(
        self, results: Sequence[StepResult], into: Sequence[NDArray[Any]] | None = None
    ) -> StepResult:
        """New arrays, or for the observations those given."""
        observations, *outcomes, parts = zip(*results, strict=True)
        rewards, terminated, truncated = map(np.concatenate, outcomes)
        info = self.join_infos(parts, observations, [len(each) for each in outcomes[0]])
        return self.observations.join(observations, into), rewards, terminated, truncated, info

    def join_infos(
        self, parts: Sequence[Info], observations: Sequence[Any], sizes: Sequence[int]
    ) -> Info:
        if self._is_dense and (ended := [info for info in parts if "final_obs" in info]):
            parts = [
                self.with_finals(info, seen, "final_info" in ended[0]) | info
                for info, seen in zip(parts, observations, strict=True)
            ]
        if _are_alike(parts):
            return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
        return infos.join(parts, sizes)

    def numbered(self, info: Info, ids: Rows) -> Info:
        """With these envs' numbers in place of each pool's own."""
        if self._is_dense:
            for level in (info, info.get("final_info", {})):
                level["env_id"] = ids.astype(np.int32)
        return info

    @staticmethod
    def with_finals(info: Info, observations: Any, has_final_info: bool) -> Info:
        """The dense final values of envs whose episodes go on."""
        finals = {"final_obs": observations}
        return finals | {"final_info": _without_finals(info)} if has_final_info else finals


def _are_alike(parts: Sequence[Info]) -> bool:
    """Whether they have the same columns, all arrays, which need only be put end to end."""
    first, *others = (
        [
            (key, column.dtype, column.shape[1:])
            if type(column) is np.ndarray and column.ndim
            else None
            for key, column in part.items()
        ]
        for part in parts
    )
    return None not in first and all(other == first for other in others)


def _without_finals(info: Info) -> Info:
    return {key: value for key, value in info.items() if key not in ("final_obs", "final_info")}
