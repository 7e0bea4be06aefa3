"""`call` and `get_attr` on one Python env."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium

Env = gymnasium.Env[Any, Any]

# Each raises a helpful error if an env that it knows is about to fail to draw.
RENDER_CHECKS: list[Callable[[Env], None]] = []


def call_on(env: Env, name: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """In place of a name there may be a function, which is given the env."""
    if callable(name):
        return name(env, *args, **kwargs)
    for check in RENDER_CHECKS if name == "render" else ():
        check(env)
    value = env.get_wrapper_attr(name)
    return value(*args, **kwargs) if callable(value) else value
