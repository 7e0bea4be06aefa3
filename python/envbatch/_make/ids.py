"""From an env id to its entry in Gymnasium's registry."""

import dataclasses
import difflib
import importlib
from collections.abc import Sequence

import gymnasium
from gymnasium.envs.registration import EnvSpec, find_highest_version, get_env_id, parse_env_id

from envbatch._families import FAMILIES
from envbatch._single.building import redirected
from envbatch._support.specs import original_specs

EnvId = str | EnvSpec
_ONE = "envbatch._registry:one/"


def find_specs(ids: EnvId | Sequence[EnvId]) -> list[EnvSpec]:
    if not isinstance(ids, list | tuple):
        return [find_spec(ids)]  # type: ignore[arg-type]
    if not ids:
        raise ValueError("The list of env ids is empty.")
    return [find_spec(each) for each in ids]


def find_spec(env_id: EnvId) -> EnvSpec:
    if isinstance(env_id, EnvSpec):
        return redirected(_original(env_id))
    if not isinstance(env_id, str):
        raise TypeError(f"An env id is a string or an EnvSpec, not {env_id!r}.")

    module, _, name = env_id.strip().rpartition(":")
    for family in FAMILIES:
        name = family.registered_name(name)
        family.register_for(module, name)
    if module:
        importlib.import_module(module)
    name = _registered_spelling(name)
    try:
        return redirected(_original(gymnasium.spec(name)))
    except gymnasium.error.Error as error:
        known = {spec.id.lower(): spec.id for spec in original_specs()}
        nearest = [known[match] for match in difflib.get_close_matches(name.lower(), known)]
        hint = f" The nearest ids are {', '.join(nearest)}." if nearest else ""
        raise type(error)(f"No env has the id {name!r}.{hint} ({error})") from None


def made_by_us(spec: EnvSpec) -> EnvSpec:
    """With an entry point that takes our arguments, even when Gymnasium alone calls it."""
    same = (each for each in original_specs() if each.entry_point == spec.entry_point)
    twin = next((each for each in same if not each.kwargs), None)
    return dataclasses.replace(spec, entry_point=_ONE + twin.id) if twin else spec


def _original(spec: EnvSpec) -> EnvSpec:
    """What an `envbatch/<id>` stands for, with any arguments that the spec has gained."""
    _, is_ours, name = str(spec.vector_entry_point).partition("envbatch._registry:many/")
    if not is_ours:
        _, is_one, name = str(spec.entry_point).partition(_ONE)
        return (
            dataclasses.replace(spec, entry_point=find_spec(name).entry_point) if is_one else spec
        )
    original = find_spec(name)
    arguments = {**original.kwargs, **spec.kwargs}
    if arguments.get("vectorization_mode") == "vector_entry_point":
        del arguments["vectorization_mode"]
    return dataclasses.replace(original, kwargs=arguments)


def _registered_spelling(name: str) -> str:
    """The id in the registry's letter case, with the latest version if it has none."""
    if name in gymnasium.registry:
        return name
    spellings = {
        spelling
        for spec in gymnasium.registry.values()
        for spelling in (spec.id, get_env_id(spec.namespace, spec.name, None))
        if spelling.lower() == name.lower()
    }
    if len(spellings) == 1:
        [name] = spellings
    if name not in spellings or name in gymnasium.registry:
        return name

    namespace, base, _ = parse_env_id(name)
    latest = get_env_id(namespace, base, find_highest_version(namespace, base))
    gymnasium.logger.warn(f"{name} has no version, so the latest is used: {latest}.")
    return latest
