"""Arguments as JSON. What JSON lacks is an object whose first key starts with a dollar sign."""

import contextlib
import functools
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Space

from envbatch._recipe import known_wrappers
from envbatch._support.inputs import without_tensors
from envbatch._support.space_json import describe_space, space_from

NOT_DATA = "$not_data"
# An env may be given a whole table of data, which every checkpoint would otherwise repeat.
_MOST_VALUES = 100_000


def encoded(value: Any) -> Any:
    """What cannot be data, such as a function, leaves only its name."""
    value = without_tensors(value)
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, np.float32 | np.float16):  # which would round differently as a float
        return {"$array": value.item(), "dtype": value.dtype.str[1:]}
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        return value.item()
    if isinstance(value, os.PathLike):
        return {"$path": os.path.abspath(value)}
    if isinstance(value, np.ndarray | list | tuple):
        size = value.size if isinstance(value, np.ndarray) else len(value)
        if size > _MOST_VALUES:
            return {NOT_DATA: f"an array of {size:,} values"}
    if type(value) is list:
        return [encoded(each) for each in value]
    if type(value) is tuple:
        return {"$tuple": [encoded(each) for each in value]}
    if isinstance(value, Mapping):
        if all(type(key) is str and not key.startswith("$") for key in value):
            return {key: encoded(each) for key, each in value.items()}
        return {"$items": [[encoded(key), encoded(each)] for key, each in value.items()]}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufUS":
        items = value.astype(str) if value.dtype.kind == "S" else value
        return {"$array": items.tolist(), "dtype": value.dtype.str[1:]}
    if isinstance(value, np.dtype) or (
        isinstance(value, type) and (issubclass(value, np.generic) or value in (bool, int, float))
    ):
        return {"$dtype": np.dtype(value).name}
    if isinstance(value, Space):
        with contextlib.suppress(TypeError):
            return {"$space": describe_space(value)}
    if isinstance(value, type) and known_wrappers.is_known(name := known_wrappers.name_of(value)):
        return {"$wrapper": name}
    while isinstance(value, functools.partial):
        value = value.func
    return {NOT_DATA: str(getattr(value, "__name__", type(value).__name__))}


def decoded(value: Any) -> Any:
    match value:
        case list():
            return [decoded(each) for each in value]
        case {"$tuple": items}:
            return tuple(decoded(each) for each in items)
        case {"$items": pairs}:
            return {decoded(key): decoded(each) for key, each in pairs}
        case {"$array": items, "dtype": dtype}:
            return np.array(items, dtype)[()]
        case {"$path": text}:
            return Path(text)
        case {"$dtype": name}:
            return np.dtype(name).type
        case {"$space": description}:
            return space_from(description)
        case {"$wrapper": name}:
            return known_wrappers.find(name)
        case dict():
            return {key: decoded(each) for key, each in value.items()}
    return value


def names_without_data(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and NOT_DATA in value:
        yield str(value[NOT_DATA])
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from names_without_data(each)


def simplified(value: Any) -> Any:
    """For messages and comparisons, in which a tuple or an array is as good as a list."""
    match value:
        case list():
            return [simplified(each) for each in value]
        case dict() if value and next(iter(value)).startswith("$"):
            return simplified(next(iter(value.values())))
        case dict():
            return {key: simplified(each) for key, each in value.items()}
    return value
