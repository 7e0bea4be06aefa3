"""Makes `gymnasium.make` give native envs, for as long as a user's function is building one."""

import contextlib
import contextvars
import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
from gymnasium.envs import registration
from gymnasium.envs.registration import EnvSpec

from envbatch._single.lifting import creator_for, lift
from envbatch._single.link import Options

Env = gymnasium.Env[Any, Any]

# Those of the env that this thread is building. False says that it wants Gymnasium's own.
_BUILDING = contextvars.ContextVar[Options | bool]("building", default=True)


# The families fill it; see `Family.with_own_entry_point`.
REDIRECTS: list[Callable[[EnvSpec], EnvSpec]] = []


def redirected(spec: EnvSpec) -> EnvSpec:
    return functools.reduce(lambda each, redirect: redirect(each), REDIRECTS, spec)


class _Hook:
    """Takes the place of the functions by which `gymnasium.make` finds an env's spec and class."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        # For envs that are made anywhere else, once `install` has been called.
        self.everywhere: Options | None = None

    def __call__(self, name: str) -> Any:
        found, options = self._original(name), wanted_options()
        return found if options is None else creator_for(found, options)

    def _find_spec(self, env_id: str) -> EnvSpec:
        found = self._original_find(env_id)
        return found if wanted_options() is None else redirected(found)

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._original = registration.load_env_creator
                registration.load_env_creator = self
                self._original_find = registration._find_spec
                registration._find_spec = self._find_spec

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                registration.load_env_creator = self._original
                registration._find_spec = self._original_find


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
