"""Infos of envs whose resets report fewer keys than their steps."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._backends.native.layout import Columns, FixedInfo, ResultLayout, as_type
from envbatch._vector.results import Info, StepResult

_WAS_RESET = 4


class MujocoLayout(ResultLayout):
    """The engine's infos are float64, and zero where an env does not report them."""

    def __init__(
        self, of_step: Mapping[str, Any], of_reset: Mapping[str, Any], num_envs: int
    ) -> None:
        """Takes the infos of one of the reference's steps and one of its resets."""
        super().__init__(1, ["was_reset", *of_step], num_envs)
        self._keys = [
            (key, mask_key, index, np.asarray(of_step[key]).dtype, key in of_reset)
            for key, mask_key, index in self._infos[1:]
        ]

    def of_step(self, columns: Columns) -> StepResult:
        stepped = ~columns[_WAS_RESET]
        everyone, has_stepped = self._everyone[: len(stepped)], np.count_nonzero(stepped)
        info = {}
        for key, mask_key, index, dtype, in_resets in self._keys:
            if in_resets or has_stepped:
                info[key] = columns[index].astype(dtype, copy=False)
                info[mask_key] = (everyone if in_resets else stepped).copy()
        if len(columns) > self._first_final:
            info.update(self._finals(columns, columns[1] | columns[2]))
        return columns[3], columns[0], columns[1], columns[2], info

    def fixed(self, columns: tuple[Any, ...], arrays: Any) -> tuple[Any, FixedInfo]:
        stepped = ~columns[_WAS_RESET]
        return columns[3], {
            (key,): (as_type(columns[index], dtype, arrays), in_resets or stepped)
            for key, _, index, dtype, in_resets in self._keys
        }

    def _masked_info(self, columns: Columns, mask: NDArray[np.bool_]) -> Info:
        is_reset = columns[_WAS_RESET][mask].any()
        info = {}
        for key, mask_key, index, dtype, in_resets in self._keys:
            if in_resets or not is_reset:
                info[key] = np.zeros(columns[index].shape, dtype)
                info[key][mask] = columns[index][mask]
                info[mask_key] = mask.copy()
        return info
