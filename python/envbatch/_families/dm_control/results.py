"""The engine's columns, as shimmy's observations and infos in Gymnasium's batches."""

import importlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._backends.native.layout import (
    FIRST_OBSERVATION,
    Columns,
    FixedInfo,
    ResultLayout,
    as_type,
)
from envbatch._families.dm_control.presentation import Presentation
from envbatch._vector.results import Info, StepResult

DISCOUNT, STEP_TYPE = "timestep.discount", "timestep.step_type"
_DISCOUNT_MASK, _STEP_TYPE_MASK = f"_{DISCOUNT}", f"_{STEP_TYPE}"
# By kind of step. A reset's discount is None, and the first env decides the array's dtype.
_DISCOUNTS = np.array([None, 1.0, 1.0]), *[np.array([np.nan, 1.0, 1.0])] * 2

Draw = Callable[[NDArray[np.float64]], NDArray[np.uint8]]


def step_types() -> tuple[Any, ...]:
    return tuple(sorted(importlib.import_module("dm_env").StepType))


class SuiteLayout(ResultLayout):
    """The engine's observations are the state's entries, and then the pose to draw, if any."""

    def __init__(
        self, columns: Sequence[str], wanted: Presentation, draw: Draw | None, num_envs: int
    ) -> None:
        super().__init__(len(columns), ["step_type"], num_envs)
        self._keys = columns[: len(columns) - wanted.has_pixels]
        self._wanted, self._draw = wanted, draw
        self._step_types = np.array(step_types(), object)

    def of_step(self, columns: Columns) -> StepResult:
        kinds = columns[self._first_info]
        everyone = self._everyone[: len(kinds)]
        info = {
            DISCOUNT: _DISCOUNTS[kinds[0]].take(kinds),
            _DISCOUNT_MASK: everyone.copy(),
            STEP_TYPE: self._step_types.take(kinds),
            _STEP_TYPE_MASK: everyone.copy(),
        }
        if len(columns) > self._first_final:
            info.update(self._finals(columns, columns[1] | columns[2]))
        observations = self._nested(columns[FIRST_OBSERVATION : self._first_info])
        return observations, columns[0], columns[1], columns[2], info

    def of_reset(self, columns: Columns, mask: NDArray[np.bool_] | None) -> tuple[Any, Info]:
        info = self._masked_info(columns, self._everyone if mask is None else mask)
        return self._nested(columns[FIRST_OBSERVATION : self._first_info]), info

    def fixed(self, columns: tuple[Any, ...], arrays: Any) -> tuple[Any, FixedInfo]:
        kinds = columns[self._first_info]
        return self._nested(columns[FIRST_OBSERVATION : self._first_info]), {
            (DISCOUNT,): (arrays.asarray(_DISCOUNTS[1])[kinds], True),
            (STEP_TYPE,): (as_type(kinds, np.int64, arrays), True),
        }

    def _masked_info(self, columns: Columns, mask: NDArray[np.bool_]) -> Info:
        if not len(kinds := columns[self._first_info][mask]):
            return {}
        discounts = np.zeros(len(mask)) if kinds[0] else np.full(len(mask), None)
        discounts[mask] = _DISCOUNTS[kinds[0]].take(kinds)
        types = np.full(len(mask), None)
        types[mask] = self._step_types.take(kinds)
        return {
            DISCOUNT: discounts,
            _DISCOUNT_MASK: mask.copy(),
            STEP_TYPE: types,
            _STEP_TYPE_MASK: mask.copy(),
        }

    def _singles(self, finals: Columns, rows: NDArray[np.intp]) -> Iterator[Any]:
        batch = self._nested([each[rows] for each in finals[FIRST_OBSERVATION : self._first_info]])
        for row in range(len(rows)):
            is_dict = isinstance(batch, dict)
            yield {key: each[row, ...] for key, each in batch.items()} if is_dict else batch[row]

    def _nested(self, parts: Sequence[NDArray[Any]]) -> Any:
        state = parts[0] if self._wanted.flatten else dict(zip(self._keys, parts, strict=False))
        if self._draw is None:
            return state
        both = self._wanted.combined(state, self._draw(parts[-1]))
        return dict(sorted(both.items())) if isinstance(both, dict) else both
