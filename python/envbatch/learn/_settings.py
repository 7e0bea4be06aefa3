"""Checks an agent's settings, by their types, and reads them from JSON."""

import dataclasses
import difflib
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from envbatch._support.inputs import real_number, true_or_false, whole_number
from envbatch.learn._parts import PARTS, checked_part

Config = str | os.PathLike[str] | Mapping[str, Any]
# Beside the agent's own, a config has those that `envbatch train` needs.
CONFIG_KEYS = ("version", "algorithm", "settings", "env_id", "num_envs", "steps", "dataset")
CONFIG_VERSION = 1
_MAY_BE_ZERO = ("seed", "warmup_steps")
_SHARES = (
    "gamma",
    "gae_lambda",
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
        elif field.type is bool:
            value = true_or_false(name, value)
        elif field.type is int:
            value = as_count(name, value, int(name not in _MAY_BE_ZERO))
        elif field.type is float or (field.type == float | None and value is not None):
            value = real_number(name, value, 0, 1 if name in _SHARES else 1e9)
        elif field.type == Sequence[int]:
            if not isinstance(value, Iterable) or isinstance(value, str):
                raise TypeError(f"{name} must be a list of integers, not {value!r}.")
            value = [as_count(f"Each of {name}", size, 1) for size in value]
        setattr(agent, name, value)


def as_count(name: str, value: Any, lowest: int) -> int:
    """JSON reads 1e6 as a float."""
    is_whole = isinstance(value, float) and value.is_integer()
    return whole_number(name, int(value) if is_whole else value, lowest)


def known_keys(given: Any, names: Iterable[str], owner: str) -> dict[str, Any]:
    """The same values, under the names that the keys are in any letter case."""
    if not isinstance(given, Mapping):
        raise ValueError(f"The settings of {owner} must be a dictionary, not {given!r}.")
    names, values = list(names), {}
    for key, value in given.items():
        name = str(key).strip().lower().replace("-", "_")
        if name not in names:
            likely = difflib.get_close_matches(name, names, 1)
            hint = f"Did you mean {likely[0]!r}?" if likely else f"It has {', '.join(names)}."
            raise ValueError(f"{owner} has no setting {key!r}. {hint}")
        if name in values:
            raise ValueError(f"{owner} is given {name!r} twice.")
        values[name] = value
    return values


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
