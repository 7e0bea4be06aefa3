"""Makes `gymnasium.make` give native envs, for as long as a user's function is building one."""

import contextlib
import contextvars
import threading
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
from gymnasium.envs import registration

from envbatch._single.lifting import creator_for, lift
from envbatch._single.link import Options

Env = gymnasium.Env[Any, Any]

# Those of the env that this thread is building. False says that it wants Gymnasium's own.
_BUILDING = contextvars.ContextVar[Options | bool]("building", default=True)


class _Hook:
    """Takes the place of the function by which `gymnasium.make` finds an env's class."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        # For envs that are made anywhere else, once `install` has been called.
        self.everywhere: Options | None = None

    def __call__(self, name: str) -> Any:
        found, options = self._original(name), wanted_options()
        return found if options is None else creator_for(found, options)

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._original = registration.load_env_creator
                registration.load_env_creator = self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                registration.load_env_creator = self._original


HOOK = _Hook()


def wanted_options() -> Options | None:
    building = _BUILDING.get()
    if isinstance(building, Options):
        return building
    return HOOK.everywhere if building else None


def is_building() -> bool:
    return _BUILDING.get() is not True


@contextlib.contextmanager
def _building(how: Options | bool) -> Iterator[None]:
    token = _BUILDING.set(how)
    try:
        yield
    finally:
        _BUILDING.reset(token)


def in_python() -> contextlib.AbstractContextManager[None]:
    """For our own reference envs, which `install` must leave alone."""
    return _building(False)


def installed_precision() -> str | None:
    """That of fast physics, if `install` has asked for it."""
    return None if HOOK.everywhere is None else HOOK.everywhere.precision


def build(
    make: Callable[[], Env], exact: bool, checks_actions: bool, precision: str | None = None
) -> Env:
    # Stored pickles name this function.
    options = Options(exact, checks_actions, precision or installed_precision())
    with HOOK, _building(options):
        return lift(make(), options)
