"""Keeps the objects inside a single env live, for a script that holds on to a leg or a wheel."""

import functools
import weakref
from typing import Any

from envbatch._single.link import Link, attributes_of

# A weak reference to the link. Box2D keeps some of these objects for ever.
_WATCHER = "_envbatch_watcher"


def watch(holder: Any, names: tuple[str, ...], link: Link) -> None:
    """From now on, to read or set one of these attributes first takes the state from the link."""
    if _WATCHER not in attributes_of(holder):
        plain: Any = type(holder)
        object.__setattr__(holder, "__class__", _watched_class(plain, names))
    attributes_of(holder)[_WATCHER] = weakref.ref(link)


class _Attribute:
    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, holder: Any, kind: type | None = None) -> Any:
        if holder is None:
            return self
        try:
            return _lent(holder)[self._name]
        except KeyError:
            raise AttributeError(self._name) from None

    def __set__(self, holder: Any, value: Any) -> None:
        _lent(holder)[self._name] = value


def _lent(holder: Any) -> dict[str, Any]:
    values: dict[str, Any] = vars(holder)
    if _WATCHER in values and (link := values[_WATCHER]()) is not None:
        link.before_reading("")
    return values


# Each of BipedalWalker's resets makes a new class for its lidar.
@functools.lru_cache(64)
def _watched_class(plain: type, names: tuple[str, ...]) -> type:
    body: dict[str, Any] = {name: _Attribute(name) for name in names}
    body |= {name: getattr(plain, name) for name in ("__module__", "__qualname__", "__doc__")}
    return type(plain.__name__, (plain,), body | {"_envbatch_plain": plain, "__slots__": ()})
