"""Infos as flat lists of values, for frameworks whose keys, shapes and types cannot change."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from envbatch._support.inputs import as_array, is_tensor
from envbatch._vector import infos
from envbatch._vector.infos import Info

# The keys that lead to a value.
Path = tuple[Any, ...]


def name_of(path: Path) -> str:
    return "info" + "".join(f"[{key!r}]" for key in path)


def leaves_of(info: Mapping[Any, Any], above: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Of one env's info."""
    for key, value in info.items():
        if isinstance(value, dict):
            yield from leaves_of(value, (*above, key))
        else:
            yield (*above, key), value


def columns_of(
    info: Info, above: Path = (), within: Any = True
) -> Iterator[tuple[Path, tuple[Any, Any]]]:
    """Each column of a batched info, with its rows that have values."""
    for key in infos.value_keys(info):
        column, mask = info[key], info.get(infos.mask_key(key), True) & within
        if isinstance(column, dict):
            yield from columns_of(column, (*above, key), mask)
        elif isinstance(column, np.ndarray) and column.ndim:
            yield (*above, key), (column, slice(None) if mask is True else mask)


def zeros_like(value: Any) -> Any:
    """None for what is no number or array of numbers."""
    if not (isinstance(value, int | float | np.generic | np.ndarray) or is_tensor(value)):
        return None
    array = as_array(value)
    if array.dtype.kind not in "biuf" or array.itemsize > 8:
        return None
    return np.zeros(array.shape, array.dtype.newbyteorder("="))


def fits(value: Any, blank: Any) -> bool:
    if (other := zeros_like(value)) is None or other.shape != blank.shape:
        return False
    if blank.dtype.kind == "f" or other.dtype == blank.dtype:
        return True
    with np.errstate(invalid="ignore"):
        return bool((as_array(value).astype(blank.dtype) == as_array(value)).all())
