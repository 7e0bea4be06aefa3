"""`envbatch/<id>`, for frameworks that take only an id and call `gymnasium.make_vec` themselves."""

import dataclasses
import functools
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from envbatch._families import FAMILIES
from envbatch._make.entry import make_vec
from envbatch._make.ids import find_spec
from envbatch._single.lifting import ENV_LINKS, creator_for
from envbatch._single.link import Options
from envbatch._support.specs import NAMESPACE

# Stored specs have this name for the module.
_MODULE = "envbatch._registry"


def register_all() -> None:
    """Gymnasium's ids that have no namespace, and the families' second names for theirs."""
    for spec in list(gymnasium.registry.values()):
        if spec.namespace is None and isinstance(spec.entry_point, str):
            if spec.entry_point in ENV_LINKS:
                spec = dataclasses.replace(spec, entry_point=f"{_MODULE}:one/{spec.id}")
            _register(spec, spec.id, spec.id)
    for family in FAMILIES:
        for name, original in family.second_names().items():
            _register(EnvSpec(name, f"{_MODULE}:one/{original}"), name, original)


def _register(spec: EnvSpec, name: str, original: str) -> None:
    name = f"{NAMESPACE}/{name}"
    gymnasium.registry[name] = dataclasses.replace(
        spec, id=name, kwargs=dict(spec.kwargs), vector_entry_point=f"{_MODULE}:many/{original}"
    )


def __getattr__(name: str) -> Any:
    """An entry point is text, so that a spec can be saved as JSON, and so the id is in its name."""
    kind, _, env_id = name.partition("/")
    if kind == "many":
        return functools.partial(make_vec, env_id)
    if kind == "one":
        return _creator(find_spec(env_id))
    raise AttributeError(name)


def _creator(spec: EnvSpec) -> Any:
    native = creator_for(load_env_creator(str(spec.entry_point)), Options())

    def create(**arguments: Any) -> Any:
        return native(**spec.kwargs | arguments)

    if hasattr(native, "metadata"):
        create.metadata = native.metadata  # type: ignore[attr-defined]
    return create
