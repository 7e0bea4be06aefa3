"""The parts of a recipe, and their JSON. Arguments are always held as `values.encoded` has them."""

import copy
import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from gymnasium.envs.registration import EnvSpec

from envbatch._families import family_of
from envbatch._recipe import ids, statistics
from envbatch._recipe.statistics import Statistics
from envbatch._support.inputs import one_of, true_or_false
from envbatch._support.keys import as_count, known_keys
from envbatch._support.physics import precision_in, without_physics
from envbatch._vector.settings import AUTORESET_MODES

_VERSION = 1
NO_LIMIT = -1


@dataclass(frozen=True)
class WrapperRecipe:
    # With its public module, such as "envbatch.wrappers.ClipReward".
    name: str
    # Those that are not the defaults, or None if the wrapper does not tell.
    arguments: Mapping[str, Any] | None = field(default_factory=dict)
    # Of a normalising wrapper. In a recipe read from live envs they are the wrapper's own objects.
    statistics: Statistics | None = None
    frozen: bool = False
    # A class that the user has just named. It is never stored.
    trusted_class: Any = None

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    def to_json(self) -> dict[str, Any]:
        description: dict[str, Any] = {"name": self.name, "arguments": self.arguments}
        if self.statistics is not None:
            description |= {
                "frozen": self.frozen,
                "statistics": statistics.to_json(self.statistics),
            }
        return description

    @classmethod
    def from_json(cls, description: Any) -> "WrapperRecipe":
        given = known_keys(description, ("name", "arguments", "statistics", "frozen"), "A wrapper")
        arguments, saved = given.get("arguments", {}), given.get("statistics")
        return cls(
            _of_type(str, "A wrapper's name", given.get("name")),
            None if arguments is None else _of_type(dict, "A wrapper's arguments", arguments),
            None if saved is None else statistics.from_json(saved),
            true_or_false("frozen", given.get("frozen", False)),
        )


@dataclass(frozen=True)
class EnvRecipe:
    """One of the kinds of env that a batch deals out in turn."""

    id: str
    # Those that differ from the id's own.
    arguments: Mapping[str, Any] = field(default_factory=dict)
    # For these two, None is the id's own.
    preset: str | None = None
    max_episode_steps: int | None = None
    # From the inside outwards.
    wrappers: tuple[WrapperRecipe, ...] = ()
    # What else is known to be there, but could not be recorded.
    unrecorded: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "wrappers": [each.to_json() for each in self.wrappers],
            "unrecorded": list(self.unrecorded),
        }

    @classmethod
    def from_json(cls, description: Any) -> "EnvRecipe":
        given = known_keys(description, [each.name for each in dataclasses.fields(cls)], "An env")
        preset, limit = given.get("preset"), given.get("max_episode_steps")
        return cls(
            _of_type(str, "An env's id", given.get("id")),
            _of_type(dict, "An env's arguments", given.get("arguments", {})),
            None if preset is None else _of_type(str, "preset", preset),
            None if limit is None else as_count("max_episode_steps", limit, NO_LIMIT),
            tuple(map(WrapperRecipe.from_json, _list_in(given, "wrappers"))),
            tuple(map(str, _list_in(given, "unrecorded"))),
        )

    @property
    def precision(self) -> str | None:
        """That of its fast physics, if it has that."""
        spec = ids.registered(self.id)
        return precision_in(self.arguments) if spec and family_of(spec).has_fast_physics else None

    def on_reference_physics(self) -> "EnvRecipe":
        if self.precision is None:
            return self
        return dataclasses.replace(self, arguments=without_physics(self.arguments))

    def moved_to(self, spec: EnvSpec) -> "EnvRecipe":
        """Another id with the same wrappers, and with the same arguments if it takes them."""
        old = ids.registered(self.id)
        is_alike = old is not None and ids.maker_of(old) == ids.maker_of(spec)
        has_own_limit = old is not None and self.max_episode_steps != old.max_episode_steps
        return EnvRecipe(
            spec.id,
            self.arguments if is_alike else {},
            self.preset if family_of(spec).has_presets else None,
            self.max_episode_steps if has_own_limit else None,
            self.wrappers,
        )


@dataclass(frozen=True)
class Recipe:
    # Empty if the envs have no id.
    envs: tuple[EnvRecipe, ...]
    autoreset_mode: str = "NextStep"
    exact: bool = False
    # What ran the envs. It is no part of what they are, but their snapshots depend on it.
    backend: str | None = None
    # From the inside outwards.
    vector_wrappers: tuple[WrapperRecipe, ...] = ()

    @property
    def name(self) -> str:
        return ", ".join(dict.fromkeys(each.id for each in self.envs))

    def to_json(self) -> dict[str, Any]:
        description = vars(self) | {
            "envs": [each.to_json() for each in self.envs],
            "vector_wrappers": [each.to_json() for each in self.vector_wrappers],
        }
        return {"version": _VERSION, **copy.deepcopy(description)}

    @classmethod
    def from_json(cls, description: Any) -> "Recipe":
        names = ["version", *(each.name for each in dataclasses.fields(cls))]
        if isinstance(description, Mapping):
            version = as_count("The recipe's version", description.get("version", _VERSION), 1)
            if version > _VERSION:
                raise ValueError(f"The recipe has version {version}, which needs a newer envbatch.")
        given = known_keys(description, names, "The recipe")
        mode = one_of("autoreset_mode", given.get("autoreset_mode", "NextStep"), AUTORESET_MODES)
        backend = given.get("backend")
        return cls(
            tuple(map(EnvRecipe.from_json, _list_in(given, "envs"))),
            mode.value,
            true_or_false("exact", given.get("exact", False)),
            None if backend is None else _of_type(str, "backend", backend).lower(),
            tuple(map(WrapperRecipe.from_json, _list_in(given, "vector_wrappers"))),
        )

    def with_id(self, spec: EnvSpec) -> "Recipe":
        same = [each for each in self.envs if each.id == spec.id]
        other = self.envs[0].moved_to(spec) if self.envs else EnvRecipe(spec.id)
        return dataclasses.replace(self, envs=tuple(same or [other]))

    def with_arguments(self, arguments: Mapping[str, Any]) -> "Recipe":
        envs = (
            dataclasses.replace(each, arguments={**each.arguments, **arguments})
            for each in self.envs
        )
        return dataclasses.replace(self, envs=tuple(envs))

    def on_reference_physics(self) -> "Recipe":
        return dataclasses.replace(
            self, envs=tuple(each.on_reference_physics() for each in self.envs)
        )

    def with_each(self, **changes: Any) -> "Recipe":
        """With these fields of every env replaced."""
        envs = tuple(dataclasses.replace(each, **changes) for each in self.envs)
        return dataclasses.replace(self, envs=envs)

    def with_vector_wrappers(self, wrappers: Any) -> "Recipe":
        return dataclasses.replace(self, vector_wrappers=tuple(wrappers))

    def detached(self) -> "Recipe":
        """With the statistics as they are now, whatever the envs go on to do."""
        return copy.deepcopy(self)

    def as_it_began(self) -> "Recipe":
        """Without the statistics that a training gathers for itself."""
        return self.with_vector_wrappers(
            each if each.frozen else dataclasses.replace(each, statistics=None)
            for each in self.vector_wrappers
        )

    def with_frozen_statistics(self) -> "Recipe":
        """For a trained agent, which needs observations scaled just as they were."""
        return self.with_vector_wrappers(
            dataclasses.replace(
                each, frozen=bool(each.statistics) or each.short_name == "NormalizeObservation"
            )
            for each in self.vector_wrappers
        )


def _of_type(kind: type, name: str, value: Any) -> Any:
    if not isinstance(value, kind):
        words: dict[type, str] = {str: "text", dict: "a dictionary", list: "a list"}
        raise ValueError(f"{name} must be {words[kind]}, not {value!r}.")
    return value


def _list_in(given: Mapping[str, Any], name: str) -> Any:
    return _of_type(list, name, given.get(name, []))
