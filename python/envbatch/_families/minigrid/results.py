"""The engine's columns as MiniGrid's observations."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._backends.native.layout import FIRST_OBSERVATION, Columns, FixedInfo, ResultLayout
from envbatch._families.minigrid.missions import Missions
from envbatch._vector.results import Info, StepResult

_DIRECTION, _IMAGE, _MISSION = range(FIRST_OBSERVATION, FIRST_OBSERVATION + 3)


class GridLayout(ResultLayout):
    def __init__(self, missions: Missions, direction_type: type, num_envs: int) -> None:
        super().__init__(3, (), num_envs)
        self._missions, self._direction_type = missions, direction_type

    def of_step(self, columns: Columns) -> StepResult:
        has_finals = len(columns) > self._first_final
        info = self._finals(columns, columns[1] | columns[2]) if has_finals else {}
        return self._observed(columns), columns[0], columns[1], columns[2], info

    def of_reset(self, columns: Columns, mask: NDArray[np.bool_] | None) -> tuple[Any, Info]:
        return self._observed(columns), {}

    def fixed(self, columns: tuple[Any, ...], arrays: Any) -> tuple[Any, FixedInfo]:
        return {"direction": columns[_DIRECTION], "image": columns[_IMAGE], "mission": None}, {}

    def _observed(self, columns: Columns) -> dict[str, Any]:
        return {
            "direction": columns[_DIRECTION],
            "image": columns[_IMAGE],
            "mission": self._missions.texts(columns[_MISSION]),
        }

    def _singles(self, finals: Columns, rows: NDArray[np.intp]) -> Iterator[Any]:
        directions = map(self._direction_type, finals[_DIRECTION][rows].tolist())
        missions = self._missions.texts(finals[_MISSION][rows])
        for image, direction, mission in zip(
            finals[_IMAGE][rows], directions, missions, strict=True
        ):
            yield {"image": image, "direction": direction, "mission": mission}
