"""Gives a worker the ids that its parent has registered, as a fork would."""

import contextlib
import dataclasses
import pickle
import warnings
from collections.abc import Mapping
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from envbatch._single.building import redirected
from envbatch._support import pickling


def portable(spec: EnvSpec) -> EnvSpec:
    """A worker's `__main__` is not the user's script, so a class named there goes by value."""
    if isinstance(spec.entry_point, str) and spec.entry_point.startswith("__main__:"):
        creator: Any = load_env_creator(spec.entry_point)
        return dataclasses.replace(spec, entry_point=creator)
    return spec


def collect() -> dict[str, bytes]:
    """An id that a family can make by name goes by name, which spares the worker its imports."""
    specs = {}
    for name, spec in list(gymnasium.registry.items()):
        # One that cannot travel matters only if it is made, and is then reported as unknown.
        with contextlib.suppress(Exception):
            if spec.namespace != "envbatch":
                named = redirected(spec)
                specs[name] = pickling.by_value((portable(named), named is not spec))
    return specs


def install(specs: Mapping[str, bytes]) -> None:
    # Importing an env's package registers its ids once more.
    warnings.filterwarnings("ignore", ".*Overriding environment")
    for name, spec in specs.items():
        with contextlib.suppress(Exception):
            loaded, is_redirected = pickle.loads(spec)
            # The family looks for the id's own entry point in the registry.
            if not (is_redirected and name in gymnasium.registry):
                gymnasium.registry[name] = loaded
