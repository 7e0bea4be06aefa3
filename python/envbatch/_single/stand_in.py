"""The class that an object has while it is lifted: its own, with the calls and state diverted."""

import functools
import types
from typing import Any

from envbatch._single.link import LINK, Link


class Watched:
    """Base of the classes whose objects must tell a link before their attributes change."""

    _envbatch_link: Link
    _envbatch_plain: type

    def __setattr__(self, name: str, value: Any) -> None:
        link = self._envbatch_link
        link.lend(None if name in self._envbatch_kept else name)  # type: ignore[attr-defined]
        object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        self._envbatch_link.lend(name)
        object.__delattr__(self, name)


class _Attribute:
    def __init__(self, plain: type, name: str) -> None:
        self._plain, self._name = plain, name

    def __get__(self, owner: Any, kind: type | None = None) -> Any:
        if owner is not None:
            values = vars(owner)
            values[LINK].before_reading(self._name)
            if self._name in values:
                return values[self._name]
        return getattr(self._plain, self._name)

    def __set__(self, owner: Any, value: Any) -> None:
        vars(owner)[self._name] = value

    def __delete__(self, owner: Any) -> None:
        if vars(owner).pop(self._name, self) is self:
            raise AttributeError(self._name)


@functools.cache
def stand_in(plain: type, mixin: type, watched: tuple[str, ...], kept: tuple[str, ...]) -> type:
    """It has the same name, since specs, messages and `str(env)` give that."""
    # Only a class with the same bases can be swapped for another, so the mixin is copied in.
    body: dict[str, Any] = {
        name: value
        for base in reversed(mixin.__mro__[:-1])
        for name, value in vars(base).items()
        if isinstance(value, types.FunctionType) and not name.startswith("__annotate")
    }
    body |= {name: _Attribute(plain, name) for name in watched}
    body |= {name: getattr(plain, name) for name in ("__module__", "__qualname__", "__doc__")}
    body |= {"_envbatch_plain": plain, "_envbatch_kept": frozenset(kept)}
    return type(plain.__name__, (plain,), body)
