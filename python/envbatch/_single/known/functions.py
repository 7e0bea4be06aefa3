"""Wrappers that apply a function, their `func`, to each observation or reward."""

import sys
import types
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from envbatch import _core
from envbatch._single.known.wrapper_link import WrapperLink
from envbatch._single.link import Values

Loaded = tuple[_core.Layer, object]
_DTYPES = (np.uint8, np.int64, np.float32, np.float64)


class FunctionLink(WrapperLink):
    """The layer calls the function, unless the wrapper made it and we know what it does."""

    _last_detour: str | None = None

    def load(self, values: Values) -> Loaded:
        function = values["func"]
        is_stock = isinstance(function, types.FunctionType) and self._has_made(function)
        cells = (
            zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
            if is_stock
            else ()
        )
        captured = {name: cell.cell_contents for name, cell in cells}
        try:
            native = self.load_stock(values, captured) if is_stock else None
        except (ValueError, KeyError):
            native = None
        return native or (self.slot.function_layer(self.result_like(values)), None)

    def load_stock(self, values: Values, captured: Values) -> Loaded | None:
        """`captured` has the variables that the wrapper's own function closes over."""
        return None

    def result_like(self, values: Values) -> Any:
        """An array like the observations that the function gives, or None if it takes rewards."""
        return None

    def note_detour(self, result: Any, has_used_env: bool) -> None:
        kind = getattr(result, "dtype", type(result).__name__)
        problem = "uses the env" if has_used_env else f"gives {kind}"
        self._last_detour = f"the function of {self.plain.__name__} {problem}"

    def last_detour(self) -> str | None:
        return self._last_detour or super().last_detour()

    def _has_made(self, function: types.FunctionType) -> bool:
        # A pickle's copy of a function has equal code.
        return any(function.__code__ == code for code in self.stock_code())

    def stock_code(self) -> list[Any]:
        return list(self.plain.__init__.__code__.co_consts)


class RewardFunction(FunctionLink):
    pass


class ObservationFunction(FunctionLink):
    # What the function has been seen to give, which need not be what its space says.
    _seen: Any = None

    def result_like(self, values: Values) -> Any:
        if self._seen is not None:
            return self._seen
        space = self.owner().observation_space  # type: ignore[union-attr]
        if not isinstance(space, Box):
            raise ValueError("its observations are not arrays")
        return np.empty(space.shape, space.dtype)

    def note_detour(self, result: Any, has_used_env: bool) -> None:
        super().note_detour(result, has_used_env)
        if type(result) is np.ndarray and result.dtype in _DTYPES and not has_used_env:
            self._seen = np.empty(result.shape, result.dtype)
            self.lend("func")


def rescaling_code(name: str) -> list[Any]:
    """That of Gymnasium's function "forward" or "backward" between two Box spaces."""
    constants = sys.modules["gymnasium.wrappers.utils"].rescale_box.__code__.co_consts
    return [each for each in constants if getattr(each, "co_name", None) == name]
