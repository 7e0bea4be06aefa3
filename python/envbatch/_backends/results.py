"""The engine's columns, laid out as Gymnasium's observations and infos."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Columns = tuple[NDArray[Any], ...]
Info = dict[str, Any]
StepResult = tuple[Any, NDArray[np.float64], NDArray[np.bool_], NDArray[np.bool_], Info]

_FIRST_OBSERVATION = 3


class ResultLayout:
    """Columns are reward, terminated, truncated, observations, infos, and perhaps final ones."""

    def __init__(self, observation_parts: int, info_keys: Sequence[str], num_envs: int) -> None:
        self._parts = observation_parts
        self._info_keys = [(key, f"_{key}") for key in info_keys]
        self._first_info = _FIRST_OBSERVATION + observation_parts
        self._first_final = self._first_info + len(info_keys)
        self._everyone = np.ones(num_envs if info_keys else 0, bool)

    def of_step(self, columns: Columns) -> StepResult:
        if len(columns) == 4:
            return columns[3], columns[0], columns[1], columns[2], {}
        observations, info = self.of_reset(columns)
        if len(columns) > self._first_final:
            info.update(self._finals(columns[self._first_final :], columns[1] | columns[2]))
        return observations, columns[0], columns[1], columns[2], info

    def of_reset(self, columns: Columns, mask: NDArray[np.bool_] | None = None) -> tuple[Any, Info]:
        parts = columns[_FIRST_OBSERVATION : self._first_info]
        info = self._info(columns[self._first_info : self._first_final], mask)
        return parts[0] if self._parts == 1 else parts, info

    def _info(self, columns: Columns, mask: NDArray[np.bool_] | None) -> Info:
        info = {}
        for (key, mask_key), values in zip(self._info_keys, columns, strict=True):
            if mask is None:
                info[key], info[mask_key] = values, self._everyone[: len(values)].copy()
            else:
                info[key], info[mask_key] = np.zeros_like(values), mask.copy()
                info[key][mask] = values[mask]
        return info

    def _finals(self, columns: Columns, ended: NDArray[np.bool_]) -> Info:
        (rows,) = ended.nonzero()
        if len(rows) == 0:
            return {}
        parts = [part.take(rows, axis=0) for part in columns[: self._parts]]
        # A single env's observation is a Python integer if its space is Discrete.
        values = [part.tolist() if part.ndim == 1 else part for part in parts]
        singles = values[0] if self._parts == 1 else zip(*values, strict=True)
        observations = np.empty(len(ended), object)
        observations[rows] = np.fromiter(singles, object, len(rows))
        return {
            "final_obs": observations,
            "_final_obs": ended,
            "final_info": self._info(columns[self._parts :], ended),
            "_final_info": ended.copy(),
        }
