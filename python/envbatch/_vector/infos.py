"""Single envs' infos as one batched info and back, in the layout of Gymnasium's vector envs.

A batched info has a column under each key, with a row for each env, and under `mask_key(key)` a
mask of the rows that have a value. A dictionary's column is itself a batched info. A column with no
mask has a value in every row. Keys are anything hashable.
"""

import contextvars
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch import _core

Info = dict[Any, Any]
Rows = NDArray[np.integer[Any]]
# From a key and its column to the values of the rows.
Convert = Callable[[Any, NDArray[Any]], Any]

# What NumPy raises for a value that an array cannot hold.
_MISFITS = (AttributeError, IndexError, TypeError, ValueError, OverflowError)


class WrongRowCount(ValueError, AssertionError):
    """Gymnasium asserts it."""


def mask_key(key: Any) -> str:
    return f"_{key}"


def value_keys(info: Mapping[Any, Any]) -> list[Any]:
    """The keys that are not masks."""
    return list(_masks(info))


def batch(infos: Iterable[tuple[int, Mapping[Any, Any]]], size: int) -> Info:
    """Takes each row that has an info, in order. A column has the type of its first value."""
    originals = _ORIGINALS.get()
    if originals is None:
        return _batch(infos, size, keeps_misfits=False)
    infos = list(infos)
    batched = _batch(infos, size, keeps_misfits=True)
    originals.note(infos, size, batched)
    return batched


def batch_all(infos: list[Info]) -> Info:
    """The same, with an info for every row. The engine does it for the usual kinds of value."""
    batched = _core.batch_plain_infos(infos) if _ORIGINALS.get() is None else None
    return batch(enumerate(infos), len(infos)) if batched is None else batched


def unbatch(info: Mapping[Any, Any], size: int, convert: Convert | None = None) -> list[Info]:
    """A dictionary for each row. Without `convert`, numbers are NumPy's and arrays are views."""
    singles: list[Info] = [{} for _ in range(size)]
    for key, mask in _masks(info).items():
        column = info[key]
        if isinstance(column, dict):
            column = unbatch(column, size, convert)
        elif not _is_column(column):
            column = [column] * size
        elif len(column) != size:
            raise WrongRowCount(
                f"info[{key!r}] has {len(column)} rows for {size} envs. The vector env or wrapper "
                "that adds it must give it one for each env."
            )
        elif convert is not None:
            column = convert(key, column)
        if mask is None or mask.all():
            for single, value in zip(singles, column, strict=True):
                single[key] = value
        else:
            for row in mask.nonzero()[0].tolist():
                singles[row][key] = column[row]
    return singles


def take(info: Mapping[Any, Any], rows: Rows) -> Info:
    """A copy of some rows, without the keys that none of them has."""
    taken: Info = {}
    for key, column in info.items():
        if isinstance(column, dict):
            taken[key] = take(column, rows)
        else:
            taken[key] = column[rows] if _is_column(column) else column
    for key, mask in _masks(taken).items():
        if mask is not None and not mask.any():
            taken.pop(key, None)
            taken.pop(mask_key(key), None)
    return taken


def join(infos: Sequence[Mapping[Any, Any]], sizes: Sequence[int]) -> Info:
    """One info with the rows of each of these in turn."""
    ends = np.cumsum(sizes).tolist()
    places = [np.arange(end - size, end) for end, size in zip(ends, sizes, strict=True)]
    return merge(list(zip(infos, places, strict=True)), ends[-1])


def merge(parts: Sequence[tuple[Mapping[Any, Any], Rows]], size: int) -> Info:
    """One info from several, each with the places of its rows, as `batch` would have made it."""
    merged: Info = {}
    masked = [(info, places, _masks(info)) for info, places in parts]
    for key in dict.fromkeys(key for info, _ in parts for key in info):
        having = [(info[key], rows, masks.get(key)) for info, rows, masks in masked if key in info]
        having.sort(key=lambda part: _chosen(part[1], part[2]).min(initial=size))
        try:
            merged[key] = _merged_column(having, size)
        except _MISFITS as error:
            raise _misfit(key, error) from None
    return merged


class Originals:
    """While this is entered, `batch` remembers the envs' own infos, which batching changes.

    It casts values to one type and one shape. Whatever goes on to regroup the rows, or hands each
    env's info on, needs them as they were. For the same reason, values that fit no one array do not
    raise in this time, and get a column of objects.
    """

    def __init__(self) -> None:
        self._singles: list[Mapping[Any, Any]] = []
        self._batched: Info = {}
        self._contents: Info = {}

    def __enter__(self) -> "Originals":
        self._token = _ORIGINALS.set(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _ORIGINALS.reset(self._token)

    def note(self, infos: Iterable[tuple[int, Mapping[Any, Any]]], size: int, info: Info) -> None:
        self._singles = [{}] * size
        for row, single in infos:
            self._singles[row] = single
        self._batched, self._contents = dict(info), _contents(info)

    def split(
        self, info: Mapping[Any, Any], size: int, overwritten: Sequence[Any] = ()
    ) -> tuple[list[Info] | None, Info]:
        """The envs' own infos, if any are known, and the columns that were added or changed since.

        The envs' values under the `overwritten` keys are given although `info` has lost them.
        """
        if len(self._singles) != size or not self._batched:
            return None, dict(info)
        same = {key for key, each in self._contents.items() if each == _contents(info.get(key))}
        kept = {key for key in same if mask_key(key) in same}
        covered = kept | set(map(mask_key, kept))
        kept.update(overwritten)
        singles = [{key: each[key] for key in each if key in kept} for each in self._singles]
        return singles, {key: column for key, column in info.items() if key not in covered}


_ORIGINALS = contextvars.ContextVar[Originals | None]("originals", default=None)


def _batch(infos: Iterable[tuple[int, Mapping[Any, Any]]], size: int, keeps_misfits: bool) -> Info:
    columns: dict[Any, dict[int, Any]] = {}
    for row, info in infos:
        for key, value in info.items():
            columns.setdefault(key, {})[row] = value

    batched: Info = {}
    for key, values in columns.items():
        # One key's mask may be another's too, as for 0 and "0", or be a key of the envs' own.
        mask, rows = mask_key(key), list(values)
        try:
            batched[key] = _column(key, values, size, batched.get(key))
            batched.setdefault(mask, np.zeros(size, bool))[rows] = True
        except _MISFITS as error:
            if not keeps_misfits:
                raise _misfit(key, error) from None
            batched[key] = _filled(np.full(size, None, object), values)
            batched[mask] = np.isin(np.arange(size), rows)
    return batched


def _column(key: Any, values: Mapping[int, Any], size: int, begun: Any) -> Any:
    first = next(iter(values.values()))
    if begun is not None:
        array = begun
    elif key == "final_obs":
        array = np.full(size, None, object)
    elif isinstance(first, dict):
        nested = [(row, each) for row, each in values.items() if isinstance(each, dict)]
        # As in the reference, another env's None or the like is kept under the number of its row.
        others = {row: each for row, each in values.items() if not isinstance(each, dict)}
        return _batch(nested, size, keeps_misfits=False) | others
    elif type(first) in (int, float, bool) or isinstance(first, np.number):
        array = np.zeros(size, type(first))
        # The reference would cut the fractions off to fit the first env's type.
        if array.dtype.kind in "biu" and any(map(_has_fraction, values.values())):
            array = np.zeros(size)
    elif isinstance(first, np.ndarray):
        array = np.zeros((size, *first.shape), first.dtype)
    else:
        array = np.full(size, None, object)
    return _filled(array, values)


def _filled(array: NDArray[Any], values: Mapping[int, Any]) -> NDArray[Any]:
    for row, value in values.items():
        array[row] = value
    return array


def _merged_column(parts: Sequence[tuple[Any, Rows, NDArray[np.bool_] | None]], size: int) -> Any:
    first = parts[0][0]
    if isinstance(first, dict):
        return merge([(column, places) for column, places, _ in parts], size)
    if not _is_column(first):
        return first
    pieces = [(_chosen(column, mask), _chosen(places, mask)) for column, places, mask in parts]
    dtype, shape = first.dtype, (size, *first.shape[1:])
    floats = (values for values, _ in pieces if values.dtype.kind == "f")
    if dtype.kind in "biu" and first.ndim == 1 and any((each % 1 != 0).any() for each in floats):
        dtype = np.dtype(float)
    is_of_objects = dtype.hasobject and first.ndim == 1
    array = np.full(size, None, object) if is_of_objects else np.zeros(shape, dtype)
    for values, places in pieces:
        if values.shape[1:] == shape[1:]:
            array[places] = values
        else:
            _filled(array, dict(zip(places.tolist(), values, strict=True)))
    return array


def _is_column(value: Any) -> bool:
    """Another library's wrapper may add a value that is for the whole batch."""
    return isinstance(value, np.ndarray) and value.ndim > 0


def _masks(info: Mapping[Any, Any]) -> dict[Any, NDArray[np.bool_] | None]:
    """Of each key that has values. An env's own key may start with an underscore too."""
    owners = {mask_key(key): key for key in info}
    masks = {}
    for key in info:
        if key not in owners or (mask_key(key) in info and not _is_mask(key, owners)):
            mask = info.get(mask_key(key))
            is_mask = isinstance(mask, np.ndarray) and mask.ndim == 1
            masks[key] = np.asarray(mask, bool) if is_mask else None
    return masks


def _is_mask(key: Any, owners: Mapping[Any, Any]) -> bool:
    return key in owners and not _is_mask(owners[key], owners)


def _chosen(rows: NDArray[Any], mask: NDArray[np.bool_] | None) -> NDArray[Any]:
    return rows if mask is None else rows[mask]


def _has_fraction(value: Any) -> bool:
    return isinstance(value, float | np.floating) and not float(value).is_integer()


def _contents(column: Any) -> Any:
    """Equal for as long as a column is neither replaced nor edited. Objects count by address."""
    if isinstance(column, dict):
        return {key: _contents(each) for key, each in column.items()}
    if isinstance(column, np.ndarray):
        return column.dtype, column.shape, column.tobytes()
    return id(column)


def _misfit(key: Any, error: Exception) -> ValueError:
    return ValueError(
        f"The envs' values of info[{key!r}] do not fit together in one array: {error}. Give them "
        "the same type and shape in every env, or make them lists, which may differ."
    )
