"""Single envs' infos as one info, laid out as Gymnasium's vector envs do it."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


def batch_infos(infos: Iterable[tuple[int, Mapping[str, Any]]], size: int) -> dict[str, Any]:
    """Takes each row that has an info, in order."""
    columns: dict[str, dict[int, Any]] = {}
    for row, info in infos:
        for key, value in info.items():
            columns.setdefault(key, {})[row] = value

    batched: dict[str, Any] = {}
    for key, column in columns.items():
        try:
            if key != "final_obs" and isinstance(next(iter(column.values())), dict):
                batched[key] = batch_infos(column.items(), size)
            else:
                batched[key] = _array(key, column, size)
        except (AttributeError, TypeError, ValueError, OverflowError) as error:
            raise ValueError(
                f"The envs' values of info[{key!r}] do not fit together: {error}"
            ) from None
        batched[f"_{key}"] = mask = np.zeros(size, bool)
        mask[list(column)] = True
    return batched


def _array(key: str, column: Mapping[int, Any], size: int) -> NDArray[Any]:
    first = next(iter(column.values()))
    if key == "final_obs":
        array = np.full(size, None, object)
    elif type(first) in (int, float, bool) or isinstance(first, np.number):
        array = np.zeros(size, type(first))
        # The reference would cut the fractions off to fit the first env's type.
        if array.dtype.kind in "biu" and any(_has_fraction(each) for each in column.values()):
            array = np.zeros(size)
    elif isinstance(first, np.ndarray):
        array = np.zeros((size, *first.shape), first.dtype)
    else:
        array = np.full(size, None, object)
    for row, value in column.items():
        array[row] = value
    return array


def _has_fraction(value: Any) -> bool:
    return isinstance(value, float | np.floating) and not float(value).is_integer()
