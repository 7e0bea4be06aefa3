"""Gives a worker the ids that its parent has registered, as a fork would."""

import contextlib
import dataclasses
import functools
import pickle
import warnings
from collections.abc import Mapping
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from envbatch._single.building import redirected
from envbatch._support import pickling

# What Gymnasium reads of every spec when it registers or looks for another.
_LABEL = ("id", "namespace", "name", "version")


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
                label = {part: getattr(named, part) for part in _LABEL}
                pickled = pickling.by_value(portable(named))
                specs[name] = pickle.dumps((label, pickled, named is not spec))
    return specs


def install(specs: Mapping[str, bytes]) -> None:
    # Importing an env's package registers its ids once more.
    warnings.filterwarnings("ignore", ".*Overriding environment")
    for name, spec in specs.items():
        label, pickled, is_redirected = pickle.loads(spec)
        # The family looks for the id's own entry point in the registry.
        if not (is_redirected and name in gymnasium.registry):
            gymnasium.registry[name] = _Unopened(label, pickled, gymnasium.registry.get(name))


class _Unopened(EnvSpec):
    """Becomes the pickled spec on first use, since opening one may import a large package."""

    def __init__(self, label: dict[str, Any], pickled: bytes, replaced: EnvSpec | None) -> None:
        object.__getattribute__(self, "__dict__").update(label, _sealed=(pickled, replaced))

    def __getattribute__(self, name: str) -> Any:
        values = object.__getattribute__(self, "__dict__")
        if name in _LABEL:
            return values[name]
        pickled, replaced = values["_sealed"]
        try:
            spec = pickle.loads(pickled)
        except Exception as error:
            spec = replaced or EnvSpec(values["id"], functools.partial(_refuse, repr(error)))
        opened = dict(vars(spec))
        values.clear()
        values.update(opened)
        self.__class__ = type(spec)
        return getattr(self, name)


def _refuse(reason: str, /, **_: Any) -> Any:
    raise gymnasium.error.UnregisteredEnv(f"Its spec cannot be opened in a worker: {reason}")
