"""The attributes, methods and wrappers of the single envs in a batch, wherever those run."""

import contextlib
import dataclasses
import enum
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium
from gymnasium.envs.registration import load_env_creator
from gymnasium.vector import SyncVectorEnv

from envbatch._vector.contract import Envs, PoolVectorEnv
from envbatch._vector.infos import Info

Env = gymnasium.Env[Any, Any]


class _Stand(enum.Enum):
    # A copy of a bound method would be bound to a copy of its env.
    METHOD = enum.auto()


def single_envs(pool: Envs) -> "SingleEnvs":
    if isinstance(pool, SyncVectorEnv):
        return _LocalEnvs(pool)
    if not isinstance(pool, PoolVectorEnv):
        return _ForeignEnvs(pool)
    return _WorkerEnvs(pool) if pool._traits.has_pickles else _NativeEnvs(pool)


def class_name(kind: type) -> str:
    """A class that has been to another process and back may be a copy, so names are compared."""
    return f"{kind.__module__}.{kind.__qualname__}"


class SingleEnvs:
    """Each method is for the given envs, and gives a list with a result for each."""

    def __init__(self, pool: Any) -> None:
        self._pool = pool

    def has(self, envs: list[int], name: str) -> list[bool]:
        return self.call(envs, "has_wrapper_attr", (name,), {})

    def get(self, envs: list[int], name: str) -> list[Any]:
        """Never calls what it finds."""
        return self.call(envs, "get_wrapper_attr", (name,), {})

    def set(self, envs: list[int], name: str, value: Any) -> None:
        self.call(envs, "set_wrapper_attr", (name, value), {})

    def call(
        self, envs: list[int], name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> list[Any]:
        raise NotImplementedError

    def are_wrapped(self, envs: list[int], wrapper: type) -> list[bool]:
        raise NotImplementedError

    def sample_infos(self) -> tuple[Info, Info]:
        """Those of a reset and a step of a single env, if the batch has only their columns."""
        return {}, {}

    def _method(self, env: int, name: str) -> Callable[..., Any]:
        def method(*args: Any, **kwargs: Any) -> Any:
            return self.call([env], name, args, kwargs)[0]

        return method


class _LocalEnvs(SingleEnvs):
    def call(self, envs: list[int], name: str, args: Any, kwargs: Any) -> list[Any]:
        return [_call(self._pool.envs[env], name, args, kwargs) for env in envs]

    def are_wrapped(self, envs: list[int], wrapper: type) -> list[bool]:
        return [class_name(wrapper) in _wrapper_names(self._pool.envs[env]) for env in envs]


class _WorkerEnvs(SingleEnvs):
    def get(self, envs: list[int], name: str) -> list[Any]:
        values = zip(envs, self._pool._call(envs, _get, (name,), {}), strict=True)
        return [self._method(env, name) if each is _Stand.METHOD else each for env, each in values]

    def call(self, envs: list[int], name: str, args: Any, kwargs: Any) -> list[Any]:
        if name in ("step", "close"):
            return list(self._pool._call(envs, name, args, kwargs))  # which says why not
        if len(set(envs)) < len(envs):
            return [self.call([env], name, args, kwargs)[0] for env in envs]
        return list(self._pool._call(envs, _call, (name, args, kwargs), {}))

    def are_wrapped(self, envs: list[int], wrapper: type) -> list[bool]:
        found = self._pool._call(envs, _wrapper_names, (), {})
        return [class_name(wrapper) in names for names in found]


class _NativeEnvs(SingleEnvs):
    """There are no single envs, so this answers as those of `gymnasium.make` would."""

    def __init__(self, pool: Any) -> None:
        super().__init__(pool)
        # The pool has every attribute for all its envs, and calls those that can be called.
        self._added: dict[tuple[int, str], Any] = {}

    def has(self, envs: list[int], name: str) -> list[bool]:
        is_known = self._is_method(name) or self._has_value(name)
        return [is_known or (env, name) in self._added for env in envs]

    def get(self, envs: list[int], name: str) -> list[Any]:
        others = [env for env in envs if (env, name) not in self._added]
        if self._is_method(name):
            values = {env: self._method(env, name) for env in others}
        else:
            values = dict(zip(others, self._read(others, name), strict=True))
        return [values[env] if env in values else self._added[env, name] for env in envs]

    def set(self, envs: list[int], name: str, value: Any) -> None:
        size, chosen = self._pool.num_envs, set(envs)
        is_for_all = len(chosen) == size
        if callable(value) or not (is_for_all or self._has_value(name)):
            self._added.update({(env, name): value for env in envs})
            return
        old = [value] * size if is_for_all else self._read(list(range(size)), name)
        self._pool.set_attr(name, [value if env in chosen else old[env] for env in range(size)])
        for env in chosen:
            self._added.pop((env, name), None)

    def call(self, envs: list[int], name: str, args: Any, kwargs: Any) -> list[Any]:
        if name == "set_wrapper_attr":
            self.set(envs, *args, **kwargs)
            return [True] * len(envs)
        if name in ("get_wrapper_attr", "has_wrapper_attr"):
            return (self.get if name == "get_wrapper_attr" else self.has)(envs, *args, **kwargs)
        if any((env, name) in self._added for env in envs):
            if len(envs) > 1:
                return [self.call([env], name, args, kwargs)[0] for env in envs]
            return [self._added[envs[0], name](*args, **kwargs)]
        results = list(self._pool._call(envs, name, args, kwargs))
        if self._env_class is not None and not self._is_method(name):
            raise TypeError(f"{name} is an attribute and not a method. Read it with get_attr.")
        return results

    def are_wrapped(self, envs: list[int], wrapper: type) -> list[bool]:
        kinds: list[type] = []
        if (spec := self._spec) is not None:
            limit = spec.kwargs.get("max_episode_steps") or spec.max_episode_steps
            is_checked = not spec.kwargs.get("disable_env_checker", spec.disable_env_checker)
            kinds += [gymnasium.wrappers.TimeLimit] * (limit not in (None, -1))
            kinds += [gymnasium.wrappers.OrderEnforcing] * spec.order_enforce
            kinds += [gymnasium.wrappers.PassiveEnvChecker] * is_checked
        return [any(issubclass(kind, wrapper) for kind in kinds)] * len(envs)

    def sample_infos(self) -> tuple[Info, Info]:
        if not self._has_value("spec") or (spec := self._read([0], "spec")[0]) is None:
            return {}, {}
        unseen = dataclasses.replace(spec, kwargs={**spec.kwargs, "render_mode": None})
        with contextlib.closing(gymnasium.make(unseen)) as env:
            return env.reset(seed=0)[1], env.step(env.action_space.sample())[4]

    def _read(self, envs: list[int], name: str) -> Sequence[Any]:
        return self._pool._call(envs, name, (), {}) if envs else ()

    def _has_value(self, name: str) -> bool:
        try:
            self._read([0], name)
        except AttributeError:
            return False
        except gymnasium.error.ResetNeeded:
            pass
        return True

    def _is_method(self, name: str) -> bool:
        return inspect.isfunction(getattr(self._env_class or gymnasium.Env, name, None))

    @property
    def _spec(self) -> Any:
        """A batch of several ids has none of its own, and its envs are all of one class."""
        return self._pool.spec or next(iter(getattr(self._pool, "_specs", ())), None)

    @functools.cached_property
    def _env_class(self) -> Any:
        maker = self._spec and self._spec.entry_point
        maker = load_env_creator(maker) if isinstance(maker, str) else maker
        return maker if isinstance(maker, type) else None


class _ForeignEnvs(SingleEnvs):
    """Such as AsyncVectorEnv, which can be asked only about all its envs at once."""

    def has(self, envs: list[int], name: str) -> list[bool]:
        return self._of(envs, "has_wrapper_attr", name)

    def get(self, envs: list[int], name: str) -> list[Any]:
        # An error in one of AsyncVectorEnv's workers would end it.
        if not all(self._pool.call("has_wrapper_attr", name)):
            raise AttributeError(f"Not all the envs have the attribute {name!r}.")
        return self._of(envs, "get_wrapper_attr", name)

    def set(self, envs: list[int], name: str, value: Any) -> None:
        everyone = list(range(self._pool.num_envs))
        old = everyone if set(envs) == set(everyone) else self.get(everyone, name)
        self._pool.set_attr(name, [value if env in envs else old[env] for env in everyone])

    def call(self, envs: list[int], name: str, args: Any, kwargs: Any) -> list[Any]:
        if envs != list(range(self._pool.num_envs)):
            raise ValueError(
                f"{self._pool} can call a method only on all its envs. Leave out indices, or make "
                "the envs with envbatch.ProcessVectorEnv."
            )
        return list(self._pool.call(name, *args, **kwargs))

    def are_wrapped(self, envs: list[int], wrapper: type) -> list[bool]:
        # An env prints as <Outer<Inner<Env>>>, which is all that can be learnt from here.
        return [wrapper.__name__ in text.split("<")[:-1] for text in self._of(envs, "__str__")]

    def _of(self, envs: list[int], name: str, *args: Any) -> list[Any]:
        values = self._pool.call(name, *args)
        return [values[env] for env in envs]


def _call(env: Env, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    return env.get_wrapper_attr(name)(*args, **kwargs)


def _get(env: Env, name: str) -> Any:
    value = env.get_wrapper_attr(name)
    return _Stand.METHOD if inspect.ismethod(value) else value


def _wrapper_names(env: Env) -> set[str]:
    """Of its wrappers' classes, and those of their bases."""
    names: set[str] = set()
    while isinstance(env, gymnasium.Wrapper):
        names.update(map(class_name, type(env).__mro__))
        env = env.env
    return names
