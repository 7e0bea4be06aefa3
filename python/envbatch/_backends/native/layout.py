"""The engine's columns, laid out as Gymnasium's observations and infos."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._vector.results import Info, StepResult

Columns = tuple[NDArray[Any], ...]
# For the keys that lead to each info, its values, and which rows have one or True for all.
FixedInfo = dict[tuple[Any, ...], tuple[Any, Any]]

FIRST_OBSERVATION = 3


def as_type(values: Any, dtype: Any, arrays: Any) -> Any:
    """Or as the narrower type that the library `arrays` has in its place."""
    return values.astype(arrays.asarray(np.empty(0, dtype)).dtype)


class ResultLayout:
    """Columns are reward, terminated, truncated, observations, infos, and perhaps final ones."""

    def __init__(self, observation_parts: int, info_keys: Sequence[str], num_envs: int) -> None:
        self._parts = observation_parts
        self._first_info = FIRST_OBSERVATION + observation_parts
        self._first_final = self._first_info + len(info_keys)
        self._observations = (
            FIRST_OBSERVATION
            if observation_parts == 1
            else slice(FIRST_OBSERVATION, self._first_info)
        )
        self._infos = [
            (key, f"_{key}", index) for index, key in enumerate(info_keys, self._first_info)
        ]
        self._everyone = np.ones(num_envs if info_keys else 0, bool)

    def in_engine_order(self, arrays: list[NDArray[Any]]) -> list[NDArray[Any]]:
        """Takes the arrays of a `Buffers`, whose observations are in the order of their space."""
        return arrays

    def of_step(self, columns: Columns) -> StepResult:
        info = {}
        for key, mask_key, index in self._infos:
            info[key] = values = columns[index]
            info[mask_key] = self._everyone[: len(values)].copy()
        if len(columns) > self._first_final:
            info.update(self._finals(columns, columns[1] | columns[2]))
        return columns[self._observations], columns[0], columns[1], columns[2], info

    def of_reset(self, columns: Columns, mask: NDArray[np.bool_] | None) -> tuple[Any, Info]:
        chosen = self._everyone if mask is None else mask
        return columns[self._observations], self._masked_info(columns, chosen)

    def fixed(self, columns: tuple[Any, ...], arrays: Any) -> tuple[Any, FixedInfo]:
        """Observations and infos whose form is the same for all values, as a compiler needs.

        The columns are of the library `arrays`, such as `jax.numpy`. Those of text are None, and
        so is text in the observations.
        """
        info = {(key,): (columns[index], True) for key, _, index in self._infos}
        return columns[self._observations], info

    def _masked_info(self, columns: Columns, mask: NDArray[np.bool_]) -> Info:
        info = {}
        for key, mask_key, index in self._infos:
            values = columns[index]
            row_mask = mask.reshape(-1, *[1] * (values.ndim - 1))
            info[key] = np.where(row_mask, values, values.dtype.type(0))
            info[mask_key] = mask.copy()
        return info

    def _finals(self, columns: Columns, ended: NDArray[np.bool_]) -> Info:
        (rows,) = ended.nonzero()
        if len(rows) == 0:
            return {}
        finals = columns[:FIRST_OBSERVATION] + columns[self._first_final :]
        observations = np.empty(len(ended), object)
        observations[rows] = np.fromiter(self._singles(finals, rows), object, len(rows))
        return {
            "final_obs": observations,
            "_final_obs": ended,
            "final_info": self._masked_info(finals, ended),
            "_final_info": ended.copy(),
        }

    def _singles(self, finals: Columns, rows: NDArray[np.intp]) -> Iterable[Any]:
        """A single env's observation is a Python integer if its space is Discrete."""
        parts = [part.take(rows, axis=0) for part in finals[FIRST_OBSERVATION : self._first_info]]
        values = [part.tolist() if part.ndim == 1 else part for part in parts]
        return values[0] if self._parts == 1 else zip(*values, strict=True)
