"""Pickles a script's own classes and functions so that they stay one object in each process.

cloudpickle sends them by value. By itself it also writes the copy's attributes over a class that
the receiver already has, and gives the receiver no name to find them by, which plain pickle and so
`multiprocessing` need. Here each gets an identity. What a process already has is left alone.

Stored pickles name `_defined`, `_fill`, `_fill_enum`, `_remade` and `_cached`.
"""

import contextlib
import enum
import functools
import hashlib
import importlib.machinery
import io
import pickle
import sys
import types
import typing
import uuid
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import cloudpickle

_identities = weakref.WeakKeyDictionary[Any, str]()
_objects = weakref.WeakValueDictionary[str, Any]()
# Those that have been made, and whose attributes have yet to arrive.
_empty = weakref.WeakSet[Any]()
_is_stand_in = False
_CachedFunction = type(functools.cache(len))
# What a script defines, and pickle finds by its name there.
_DEFINITIONS = (type, types.FunctionType, _CachedFunction, typing.NewType)


def dumps(value: Any) -> bytes:
    _Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()


def whereabouts() -> tuple[str | None, str | None]:
    """The script's file and module name, for `stand_in_for_script`."""
    script = sys.modules["__main__"]
    name = getattr(getattr(script, "__spec__", None), "name", None)
    return getattr(script, "__file__", None), name


def stand_in_for_script(file: str | None = None, module: str | None = None) -> None:
    """Makes this process's `__main__` take the script's definitions as they arrive.

    With its whereabouts, `multiprocessing` can also spawn processes that import the script.
    """
    global _is_stand_in
    _is_stand_in = True
    script = sys.modules["__main__"]
    if file:
        script.__file__ = file
    if module:
        script.__spec__ = importlib.machinery.ModuleSpec(module, None)


def identify_all() -> None:
    """Before a fork, so that the child knows its inherited objects when they are sent to it."""
    for value in list(vars(sys.modules["__main__"]).values()):
        if _name_in_script(value):
            _identity_of(value)
    # Those that a function of the script has defined have no name there.
    classes: list[type] = [object]
    seen = set()
    while classes:
        if id(kind := classes.pop()) not in seen:
            seen.add(id(kind))
            classes += type.__subclasses__(kind)
            if getattr(kind, "__module__", None) == "__main__":
                _identity_of(kind)


class _Pickler(cloudpickle.CloudPickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if (recipe := _recipe_for(value)) is not None:
            if isinstance(value, functools.cached_property):
                return _remade, recipe
            return _defined, (_identity_of(value), _name_in_script(value), _remade, recipe)
        reduced = super().reducer_override(value)
        if reduced is NotImplemented or len(reduced) < 6:
            return reduced
        name = _name_in_script(value)
        # Each lambda and closure that is sent is a new one, with the values that it sees now.
        if name is None and not isinstance(value, type) and value not in _identities:
            return reduced
        make, arguments, *contents, fill = reduced
        if make is cloudpickle.cloudpickle._make_skeleton_class:
            arguments = (*arguments[:3], arguments[3] | _fixed_parts(value), *arguments[4:])
        if isinstance(value, enum.EnumMeta):
            fill = functools.partial(_fill_enum, fill, _attributes_of_members(value))
        definition = (_identity_of(value), name, make, arguments, _outlook(value))
        return _defined, definition, *contents, functools.partial(_fill, fill)


def _fixed_parts(kind: type) -> dict[str, Any]:
    """What cloudpickle leaves out of a class's body.

    Without its slots, a copy's instances would not fit the original. Plain pickle finds a nested
    class by its qualified name.
    """
    parts = {"__qualname__": kind.__qualname__}
    # A tuple's slots are empty, and NamedTuple refuses to be given them.
    if "__slots__" in vars(kind) and not issubclass(kind, tuple):
        parts["__slots__"] = vars(kind)["__slots__"]
    return parts


def _attributes_of_members(kind: Any) -> dict[str, dict[str, Any]]:
    """Such as an enum's `__init__` sets. cloudpickle keeps only the names and values."""
    return {
        name: {key: each for key, each in vars(member).items() if not key.endswith("_")}
        for name, member in kind.__members__.items()
    }


def _fill_enum(fill: Callable[..., object], members: dict[str, Any], kind: Any, state: Any) -> None:
    fill(kind, state)
    for name, attributes in members.items():
        vars(kind[name]).update(attributes)


def _recipe_for(value: Any) -> tuple[Any, ...] | None:
    """The arguments of `_remade`, for what a script's classes hold and cloudpickle cannot send."""
    kind = type(value)
    if kind is functools.cached_property:
        return kind, (value.func,), {"attrname": value.attrname}
    if kind not in (_CachedFunction, typing.NewType) or value.__module__ != "__main__":
        return None
    if kind is _CachedFunction:
        return _cached, (value.__wrapped__, value.cache_parameters()), {}
    return kind, (value.__qualname__, value.__supertype__), {"__module__": "__main__"}


def _remade(make: Callable[..., Any], arguments: Any, attributes: dict[str, Any]) -> Any:
    vars(value := make(*arguments)).update(attributes)
    return value


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _name_in_script(value: Any) -> str | None:
    if not issubclass(type(value), _DEFINITIONS) or value.__module__ != "__main__":
        return None
    name: str = value.__qualname__
    return name if vars(sys.modules["__main__"]).get(name) is value else None


def _identity_of(value: Any) -> str:
    identity = _identities.setdefault(value, uuid.uuid4().hex)
    _objects.setdefault(identity, value)
    return identity


def _outlook(value: Any) -> bytes | None:
    """A digest of the script's variables that a function sees, also through those that it calls."""
    if not isinstance(value, types.FunctionType):
        return None
    digest, functions = hashlib.sha256(), [value]
    sink = types.SimpleNamespace(write=digest.update)
    for function in functions:
        for seen in _variables_of(function):
            if not isinstance(seen, types.FunctionType):
                # Modules, and whatever else only cloudpickle can send, count as unchanged.
                with contextlib.suppress(pickle.PicklingError, TypeError, AttributeError):
                    pickle.dump(seen, sink, pickle.HIGHEST_PROTOCOL)
            elif seen.__module__ == "__main__" and seen not in functions:
                functions.append(seen)
    return digest.digest()


def _variables_of(function: types.FunctionType) -> Iterator[Any]:
    names = cloudpickle.cloudpickle._extract_code_globals(function.__code__)
    yield from (function.__globals__[name] for name in sorted(function.__globals__.keys() & names))
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # it is empty
            yield cell.cell_contents


def _defined(
    identity: str,
    name: str | None,
    make: Callable[..., Any],
    arguments: Any,
    outlook: bytes | None = None,
) -> Any:
    if (value := _objects.get(identity)) is None:
        value = _objects[identity] = make(*arguments)
        _identities[value] = identity
        _empty.add(value)
        if name and _is_stand_in:
            setattr(sys.modules["__main__"], name, value)
    elif _is_stand_in and outlook is not None and outlook != _outlook(value):
        # The sender means the values that it has now. What uses the earlier copy keeps that.
        _identities[value := make(*arguments)] = identity
        _empty.add(value)
    return value


def _fill(fill: Callable[[Any, Any], object], value: Any, state: Any) -> None:
    if value in _empty:
        fill(value, state)
        _empty.discard(value)
