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
        if self._is_dense and (ended := [info for info in parts if "final_obs" in info]):
            parts = tuple(
                self.with_finals(info, seen, "final_info" in ended[0]) | info
                for info, seen in zip(parts, observations, strict=True)
            )
        rewards, terminated, truncated = map(np.concatenate, outcomes)
        info = infos.join(parts, [len(each) for each in outcomes[0]])
        return self.observations.join(observations, into), rewards, terminated, truncated, info

    @staticmethod
    def with_finals(info: Info, observations: Any, has_final_info: bool) -> Info:
        """The dense final values of envs whose episodes go on."""
        finals = {"final_obs": observations}
        return finals | {"final_info": _without_finals(info)} if has_final_info else finals


def _without_finals(info: Info) -> Info:
    return {key: value for key, value in info.items() if key not in ("final_obs", "final_info")}
