"""The functions that make a batch's envs."""

from collections.abc import Callable, Iterable
from typing import Any

import gymnasium

from envbatch._support.inputs import whole_number

Env = gymnasium.Env[Any, Any]

MOST_ENVS = 1_000_000


def checked_functions(env_fns: Any) -> list[Callable[[], Env]]:
    functions: list[Any] = list(env_fns) if isinstance(env_fns, Iterable) else [None]
    if not all(map(callable, functions)):
        raise TypeError("env_fns must be a list of functions, each of which makes an env.")
    whole_number("The number of env_fns", len(functions), 1, MOST_ENVS)
    return functions


def require_env(made: Any, maker: str) -> Env:
    if not isinstance(made, gymnasium.Env):
        raise TypeError(
            f"{maker} made a {type(made).__name__}, which is not a gymnasium.Env. "
            "envbatch.adapters has from_gym and from_dm_env."
        )
    return made
