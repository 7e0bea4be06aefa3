"""Checks an agent's settings, by their types, and reads them from JSON."""

import dataclasses
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from envbatch._recipe import Recipe
from envbatch._support.inputs import one_of, real_number, true_or_false
from envbatch._support.keys import as_count, known_keys
from envbatch.learn._networks.parts import PARTS, checked_part

Config = str | os.PathLike[str] | Mapping[str, Any]
# Beside the agent's own, a config has those that `envbatch train` needs.
CONFIG_KEYS = (
    "version",
    "algorithm",
    "settings",
    "env_id",
    "recipe",
    "num_envs",
    "steps",
    "dataset",
)
CONFIG_VERSION = 2
_MAY_BE_ZERO = ("seed", "warmup_steps", "warmup_updates")
_SHARES = (
    "gamma",
    "gae_lambda",
    "return_lambda",
    "target_rate",
    "expectile",
    "first_epsilon",
    "last_epsilon",
    "exploring_share",
)


def check_settings(agent: Any) -> None:
    for field in dataclasses.fields(agent):
        name, value = field.name, getattr(agent, field.name)
        if name in PARTS:
            value = checked_part(name, value)
        elif choices := field.metadata.get("choices"):
            value = one_of(name, value, {each: each for each in choices})
        elif field.type is bool:
            value = true_or_false(name, value)
        elif field.type is int:
            value = as_count(name, value, int(name not in _MAY_BE_ZERO))
        elif name == "initial_deviation":
            value = real_number(name, value, 1e-6, 1e6)
        elif field.type is float or (field.type == float | None and value is not None):
            value = real_number(name, value, 0, 1 if name in _SHARES else 1e9)
        elif field.type == Sequence[int]:
            if not isinstance(value, Iterable) or isinstance(value, str):
                raise TypeError(f"{name} must be a list of integers, not {value!r}.")
            value = [as_count(f"Each of {name}", size, 1) for size in value]
        setattr(agent, name, value)


def read_config(config: Config) -> dict[str, Any]:
    """From a dictionary, a JSON file or a run's folder."""
    owner = "The config"
    if not isinstance(config, Mapping):
        path = Path(config, "config.json") if Path(config).is_dir() else Path(config)
        try:
            config, owner = json.loads(path.read_bytes()), str(path)
        except ValueError as error:
            raise ValueError(f"{path} is not JSON: {error}") from None
    values = known_keys(config, CONFIG_KEYS, owner)
    if as_count("version", values.pop("version", CONFIG_VERSION), 1) > CONFIG_VERSION:
        raise ValueError(f"{owner} has a version that needs a newer envbatch.")
    return values


def recipe_in(description: Mapping[str, Any]) -> Recipe | None:
    """Of a config or an agent's description. Those of older versions have none."""
    stored = description.get("recipe")
    return None if stored is None else Recipe.from_json(stored)
