"""What `envbatch train` is to do, from its flags, a stored config and the defaults."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gymnasium.spaces import Discrete

from envbatch._families import family_of
from envbatch._recipe import Recipe, ids
from envbatch._recipe.building import require_rebuildable
from envbatch._support.keys import as_count
from envbatch._tools.cli.env_flags import WAY_OUT, EnvFlags, parse_assignments
from envbatch._tools.cli.stored_envs import plain_recipe
from envbatch.learn import CQL, DiscreteCQL
from envbatch.learn._algorithms.loading import find_algorithm
from envbatch.learn._algorithms.offline import Offline, as_experience
from envbatch.learn._defaults import defaults_for
from envbatch.learn._settings import recipe_in


@dataclass(frozen=True)
class Plan:
    learner: Any
    # Later ones override earlier ones.
    settings: list[Mapping[str, Any]]
    # Of the envs to train on, or with a dataset to score on.
    recipe: Recipe | None
    # None for online training.
    data: Any
    steps: int
    num_envs: Any
    # What the run's config.json says of the env and the dataset.
    sources: dict[str, Any]


def plan_training(
    stored: dict[str, Any],
    flags: Mapping[str, Any],
    env_flags: EnvFlags,
    assignments: tuple[str, ...],
) -> Plan:
    chosen = {name: value for name, value in [*stored.items(), *flags.items()] if value is not None}
    if "algorithm" not in chosen:
        if stored:
            raise ValueError("The config has no algorithm. Add one, or name it in the command.")
        raise ValueError("Name an algorithm and an env, or pass --config or --resume.")
    learner: Any = find_algorithm(chosen["algorithm"])

    data = as_experience(str(chosen["dataset"])) if "dataset" in chosen else None
    if data is None and learner.NAME not in ("ppo", "dqn", "sac", "dreamer"):
        raise ValueError(f"{learner.NAME} learns offline, so it needs --dataset.")
    if data is not None and not issubclass(learner, Offline):
        raise ValueError(f"{learner.NAME} learns only online, so it takes no --dataset.")
    if data is not None and learner is CQL and isinstance(data.action_space, Discrete):
        learner = DiscreteCQL
    recipe = env_flags.applied_to(_stored_recipe(stored, data, env_flags.env_id is not None))
    if recipe is None and data is None:
        raise ValueError("Name the env to train on.")
    if recipe is None and env_flags != EnvFlags():
        raise ValueError("The dataset does not say what its env is, so name the env too.")
    if recipe is not None and data is None:
        require_rebuildable(recipe, WAY_OUT)
    spec = ids.registered(recipe.envs[0].id) if recipe and recipe.envs else None

    is_fast = bool(recipe and recipe.envs and recipe.envs[0].precision)
    defaults = defaults_for(learner.NAME, spec, is_fast)
    if spec is not None and data is None and not stored.keys() & {"recipe", "env_id"}:
        recipe = _with_usual_flags(
            env_flags, family_of(spec).learner_wrappers, defaults.preset
        ).applied_to(None)
    sources: dict[str, Any] = {}
    if data is not None:
        sources["env_id"] = spec and spec.id
        name = str(chosen["dataset"])
        sources["dataset"] = os.path.abspath(name) if os.path.exists(name) else name
    return Plan(
        learner=learner,
        settings=[
            defaults.settings,
            stored.get("settings", {}),
            parse_assignments("--set", assignments),
        ],
        recipe=recipe,
        data=data,
        steps=as_count("--steps", chosen.get("steps", defaults.steps), 1),
        num_envs=chosen.get("num_envs", defaults.num_envs),
        sources=sources,
    )


def _with_usual_flags(flags: EnvFlags, wrappers: Sequence[str], preset: str | None) -> EnvFlags:
    """With the wrappers and the preset that the learner needs there, unless the flags choose."""
    if flags.wrappers is None and wrappers:
        flags = dataclasses.replace(flags, wrappers=wrappers)
    # An argument may belong to another preset.
    if flags.preset is None and not flags.arguments:
        flags = dataclasses.replace(flags, preset=preset)
    return flags


def _stored_recipe(stored: Mapping[str, Any], data: Any, is_named: bool) -> Recipe | None:
    """The config's, or else the dataset's. With `is_named`, a flag gives the id."""
    recipe = recipe_in(stored)
    if data is not None and not (recipe and stored.get("dataset")):
        recipe = data._recipe
    env_id = stored.get("env_id") or (None if recipe else getattr(data, "env_id", None))
    if is_named or env_id is None or (recipe and recipe.name == env_id):
        return recipe
    # Someone may have changed only the env_id in a copy of a config.
    return recipe.with_id(ids.find_stored(str(env_id))) if recipe else plain_recipe(env_id)
