"""The link of a wrapper whose layer works on arrays that it is lent. See csrc/single/."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch import _core
from envbatch._single.link import Link, Values
from envbatch._support import hardware

# Larger counts would not be exact as float64.
_MOST = 2**53


class WrapperLink(Link):
    inner: Link
    # The layer's plain numbers, in the order of its struct, and its other arrays.
    numbers: NDArray[np.float64]
    arrays: tuple[NDArray[Any], ...]

    def layer(
        self, kind: str, numbers: list[Any], *arrays: NDArray[Any]
    ) -> tuple[_core.Layer, object]:
        lent = [np.array(numbers, np.float64), *arrays]
        made = self.slot.wrapper_layer(kind, lent, hardware.instruction_set())
        self.numbers, self.arrays = lent[0], arrays
        return made, lent

    def example(self) -> NDArray[Any]:
        """An array with the dtype and shape of the observations that the wrapper is given."""
        return self.inner.slot.example()


def whole(values: Values, name: str, least: int = 0, most: int = _MOST) -> int:
    value = values[name]
    if not isinstance(value, int | np.integer) or not least <= value <= most:
        raise ValueError(f"its {name} is {value!r}")
    return int(value)


def whole_or_nan(values: Values, name: str) -> float:
    """NaN for one that is not set until the first reset."""
    return math.nan if values.get(name) is None else whole(values, name)


def real(values: Values, name: str, is_in_float32: bool = False) -> float:
    """A float32 would make NumPy compute in another precision, as would a float64 among them."""
    value = values[name]
    if type(value) not in ((int, float) if is_in_float32 else (int, float, np.float64)):
        raise ValueError(f"its {name} is {value!r}")
    return float(value)
