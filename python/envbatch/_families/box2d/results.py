"""Infos of an env that reports its one key only on some steps."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._backends.native.layout import Columns, FixedInfo, ResultLayout
from envbatch._vector.results import Info, StepResult

_VALUE, _IS_REPORTED = 4, 5


class OccasionalInfo(ResultLayout):
    def __init__(self, key: str, num_envs: int) -> None:
        super().__init__(1, [key, "is_reported"], num_envs)
        self._key = key

    def of_step(self, columns: Columns) -> StepResult:
        info = self._masked_info(columns, self._everyone[: len(columns[0])])
        if len(columns) > self._first_final:
            info.update(self._finals(columns, columns[1] | columns[2]))
        return columns[3], columns[0], columns[1], columns[2], info

    def fixed(self, columns: tuple[Any, ...], arrays: Any) -> tuple[Any, FixedInfo]:
        is_reported = columns[_IS_REPORTED]
        return columns[3], {(self._key,): (columns[_VALUE] & is_reported, is_reported)}

    def _masked_info(self, columns: Columns, mask: NDArray[np.bool_]) -> Info:
        # The engine leaves the rows outside the mask as they were, which may be any byte.
        is_reported: NDArray[Any] = np.where(mask, columns[_IS_REPORTED], False)
        if not is_reported.any():
            return {}
        return {
            self._key: np.where(is_reported, columns[_VALUE], False),
            f"_{self._key}": is_reported,
        }
