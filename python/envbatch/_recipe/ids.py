"""Finds the id in a recipe. Unlike an id that the user types, it may not name a module."""

import gymnasium
from gymnasium.envs.registration import EnvSpec

from envbatch._make.ids import find_spec


def find_stored(env_id: str) -> EnvSpec:
    if ":" in env_id:
        raise ValueError(f"The stored env {env_id!r} would import a module. Name it yourself.")
    return find_spec(env_id)


def registered(env_id: str) -> EnvSpec | None:
    try:
        return find_stored(env_id)
    except (ValueError, ImportError, gymnasium.error.Error):
        return None


def maker_of(spec: EnvSpec) -> str:
    """The entry point's own name. Its module differs between a script and those that import it."""
    maker = spec.entry_point or spec.vector_entry_point
    name = maker if isinstance(maker, str) else getattr(maker, "__name__", type(maker).__name__)
    return name.rpartition(":")[2]
