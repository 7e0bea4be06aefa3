"""The class that an object has while it is lifted: its own, with the calls and state diverted."""

import functools
import types
from typing import Any

from envbatch._single.link import LINK, Link, Values


class Watched:
    """Base of the classes whose objects must tell a link before their attributes change.

    An object that a script has made from such a class, as by `type(env)()`, has no link.
    """

    _envbatch_link: Link
    _envbatch_plain: type
    _envbatch_values: Values
    _envbatch_kept: frozenset[str]

    def __setattr__(self, name: str, value: Any) -> None:
        if (link := self._envbatch_values.get(LINK)) is not None:
            link.lend(None if name in self._envbatch_kept else name)
        object.__setattr__(self, name, value)

    def __dir__(self) -> list[str]:
        # The usual one takes the dictionary, so a notebook's completion would end the lift.
        return [*{*dir(type(self)), *self._envbatch_values}]

    def __delattr__(self, name: str) -> None:
        if (link := self._envbatch_values.get(LINK)) is not None:
            link.lend(name)
        object.__delattr__(self, name)


def _hand_over(owner: Watched) -> Values:
    """There is no telling when a script will read or edit the dictionary that it has taken."""
    values = owner._envbatch_values
    link = values.get(LINK)
    if link is not None and not link.is_released:
        link.release("the script has taken its __dict__")
    return values


def _replace_all(owner: Watched, values: Values) -> None:
    own, values = _hand_over(owner), {**values}
    kept = {LINK: own[LINK]} if LINK in own else {}
    values.pop(LINK, None)
    own.clear()
    own.update(values, **kept)


class _Attribute:
    def __init__(self, plain: type, name: str) -> None:
        self._plain, self._name = plain, name

    def __get__(self, owner: Any, kind: type | None = None) -> Any:
        if owner is not None:
            values = owner._envbatch_values
            if LINK in values:
                values[LINK].before_reading(self._name)
            if self._name in values:
                return values[self._name]
        return getattr(self._plain, self._name)

    def __set__(self, owner: Any, value: Any) -> None:
        owner._envbatch_values[self._name] = value

    def __delete__(self, owner: Any) -> None:
        if owner._envbatch_values.pop(self._name, self) is self:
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
    body["_envbatch_values"] = next(
        vars(base)["__dict__"] for base in plain.__mro__ if "__dict__" in vars(base)
    )
    body["__dict__"] = property(_hand_over, _replace_all)
    return type(plain.__name__, (plain,), body)
