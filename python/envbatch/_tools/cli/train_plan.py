"""What `envbatch train` is to do, from its flags, a stored config and the presets."""

import contextlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Discrete

from envbatch._make.ids import find_spec
from envbatch._tools.cli.evaluate import stored_env_id
from envbatch.learn import CQL, DiscreteCQL
from envbatch.learn._algorithms import find_algorithm
from envbatch.learn._offline import Offline, as_experience
from envbatch.learn._presets import preset_for
from envbatch.learn._settings import as_count


@dataclass(frozen=True)
class Plan:
    learner: Any
    # Later ones override earlier ones.
    settings: list[Mapping[str, Any]]
    spec: EnvSpec | None
    # None for online training.
    data: Any
    steps: int
    num_envs: Any
    # What the run's config.json says of the env and the dataset.
    sources: dict[str, Any]


def plan_training(
    stored: dict[str, Any],
    flags: Mapping[str, Any],
    env_id: str | None,
    assignments: tuple[str, ...],
) -> Plan:
    chosen = {name: value for name, value in [*stored.items(), *flags.items()] if value is not None}
    if "algorithm" not in chosen:
        raise ValueError("Name an algorithm and an env, or pass --config or --resume.")
    learner: Any = find_algorithm(chosen["algorithm"])

    data = as_experience(str(chosen["dataset"])) if "dataset" in chosen else None
    if data is None and learner.NAME not in ("ppo", "dqn", "sac"):
        raise ValueError(f"{learner.NAME} learns offline, so it needs --dataset.")
    if data is not None and not issubclass(learner, Offline):
        raise ValueError(f"{learner.NAME} learns only online, so it takes no --dataset.")
    if data is not None and learner is CQL and isinstance(data.action_space, Discrete):
        learner = DiscreteCQL
    env_id = (
        env_id or stored_env_id(stored) or stored_env_id({"env_id": getattr(data, "env_id", None)})
    )
    if env_id is None and data is None:
        raise ValueError("Name the env to train on.")
    spec = None if env_id is None else find_spec(env_id)

    preset = preset_for(learner.NAME, spec)
    sources = {"env_id": spec and spec.id}
    if data is not None:
        name = str(chosen["dataset"])
        sources["dataset"] = os.path.abspath(name) if os.path.exists(name) else name
    return Plan(
        learner=learner,
        settings=[preset.settings, stored.get("settings", {}), _parsed(assignments)],
        spec=spec,
        data=data,
        steps=as_count("--steps", chosen.get("steps", preset.steps), 1),
        num_envs=chosen.get("num_envs", preset.num_envs),
        sources=sources,
    )


def _parsed(assignments: tuple[str, ...]) -> dict[str, Any]:
    settings = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise ValueError(f"--set takes NAME=VALUE, not {assignment!r}.")
        words = {"true": True, "false": False, "none": None}
        settings[name] = words.get(text.lower(), text)
        with contextlib.suppress(ValueError):
            settings[name] = json.loads(text)
    return settings
