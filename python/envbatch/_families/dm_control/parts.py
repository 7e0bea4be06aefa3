"""The objects inside shimmy's env, which a script may hold and edit without going through it."""

import weakref
from collections.abc import Sequence
from typing import Any

from envbatch._single.link import LINK, Link, attributes_of, plain_class
from envbatch._single.stand_in import Watched, stand_in


class _WatchedPart(Watched):
    def __reduce_ex__(self, protocol: Any) -> Any:
        if LINK in self._envbatch_values:
            self._envbatch_link.lend()
        plain: Any = plain_class(self)
        own = getattr(plain, "__getstate__", None)
        if own is not getattr(object, "__getstate__", None) and own is not None:
            return object.__new__, (plain,), own(self)
        values = {name: value for name, value in attributes_of(self).items() if name != LINK}
        return object.__new__, (plain,), values


class Parts:
    """Has the link told before any of them is changed, or its watched attributes are read."""

    def __init__(self, link: Link) -> None:
        self._link = weakref.ref(link)
        self._watched: list[weakref.ref[Any]] = []

    def watch(self, part: Any, read: Sequence[str] = (), kept: Sequence[str] = ()) -> None:
        """Setting one of `kept` is no reason for a new layer."""
        link, other = self._link(), attributes_of(part).get(LINK)
        if other is not None and other is not link:
            if other.owner() is not None:
                other.release("it shares its dm_control env with another")
                raise ValueError("it shares its dm_control env with another")
            other.lend()
        kind = stand_in(plain_class(part), _WatchedPart, tuple(read), tuple(kept))
        object.__setattr__(part, "__class__", kind)
        attributes_of(part)[LINK] = link
        self._watched.append(weakref.ref(part))

    def forget(self) -> None:
        while self._watched:
            part = self._watched.pop()()
            if part is not None and attributes_of(part).get(LINK) is self._link():
                object.__setattr__(part, "__class__", plain_class(part))
                del attributes_of(part)[LINK]
