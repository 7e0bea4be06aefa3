"""Replacing other libraries' functions, in a way that can be undone."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

from envbatch._single import building


def replace(undoing: contextlib.ExitStack, owner: Any, name: str, value: Any) -> None:
    undoing.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, value)


def take_over_init(undoing: contextlib.ExitStack, kind: Any, start: Callable[..., None]) -> None:
    """Has `start` set up each new object. The class stays itself, which covers earlier imports.

    `start` is given the object, the options, a function that runs its own `__init__` on other env
    functions, and then the arguments.
    """
    original = kind.__init__

    @functools.wraps(original)
    def initialise(self: Any, env_fns: Any, *args: Any, **kwargs: Any) -> None:
        options = building.wanted_options()
        # A subclass may rely on anything in its parent.
        if options is None or type(self) is not kind:
            return original(self, env_fns, *args, **kwargs)  # type: ignore[no-any-return]
        # It may be a generator, and they may be called twice.
        env_fns = env_fns if isinstance(env_fns, Sequence) else list(env_fns)
        return start(
            self,
            options,
            lambda fns: original(self, fns, *args, **kwargs),
            env_fns,
            *args,
            **kwargs,
        )

    replace(undoing, kind, "__init__", initialise)
