"""Pickles for other processes, and of whole vector envs."""

import pickle
from typing import Any


def by_value(value: Any) -> bytes:
    """Other processes cannot import a script's own functions and classes, so those go by value."""
    pickled: bytes = script_objects().dumps(value)
    return pickled


def script_objects() -> Any:
    """The module, which loads cloudpickle, so that importing envbatch need not."""
    from envbatch._support import script_objects

    return script_objects


def by_name(value: Any) -> bytes:
    """Several times as fast. What has no name to import it by still goes by value."""
    try:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    except (pickle.PicklingError, AttributeError):
        return by_value(value)


def require_version(found: Any, known: int) -> None:
    if found != known:
        raise ValueError(f"This pickle has version {found}; it needs a newer envbatch.")
