"""Atari: from ids, a preset and arguments to the full arguments of each game in a batch."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from gymnasium.envs.registration import EnvSpec, VectorizeMode

from envbatch._backends.native.rows import NotNative, Row
from envbatch._families.atari.arguments import checked, require_known
from envbatch._families.atari.presets import DEFAULTS, PRESETS, VECTOR_DEFAULTS, Arguments
from envbatch._families.family import Order
from envbatch._support import inputs
from envbatch._support.inputs import one_of
from envbatch._support.specs import entry_point_of

ROW = Row("ale_py.env:AtariEnv", "atari", fixed=(*DEFAULTS, "preset"))

# ale-py gives every id these, so they are no sign of what the user wants from a preset.
_OF_EVERY_ID = (
    "frameskip",
    "full_action_space",
    "max_num_frames_per_episode",
    "repeat_action_probability",
)
# The games of one batch may differ in these.
_OF_EACH_GAME = ("game", "mode", "difficulty", *_OF_EVERY_ID)
# A vector env's spec has these among its arguments.
_OF_THE_BATCH = (
    "autoreset_mode",
    "batch_size",
    "disable_env_checker",
    "num_envs",
    "num_threads",
    "vector_kwargs",
    "vectorization_mode",
    "wrappers",
)


def is_game(spec: EnvSpec) -> bool:
    return entry_point_of(spec) == ROW.entry_point


def plan_games(order: Order) -> list[Arguments]:
    """Each game's checked arguments, with its "id", "preset" and "max_episode_steps"."""
    specs, num_envs = order.found, order.settings.num_envs
    if all(spec == specs[0] for spec in specs):
        specs = specs[:1]
    if len(specs) > num_envs:
        raise ValueError(
            f"There are {len(specs)} ids but num_envs is {num_envs}, so some games would not be "
            f"played. Pass num_envs={len(specs)} or more."
        )
    games = [plan_game(spec, order.preset, order.vectorization, order.env_kwargs) for spec in specs]
    for game in games:
        for name, value in games[0].items():
            if game[name] != value and name not in ("id", *_OF_EACH_GAME):
                raise ValueError(
                    f"{name} is {value!r} for {games[0]['id']} and {game[name]!r} for "
                    f"{game['id']}, but a batch has only one. Pass {name}= to choose it."
                )
    return games


def vector_spec(spec: EnvSpec, game: Arguments) -> EnvSpec:
    """Makes the spec of a batch, which says "sync" or "async", name the batch's preset."""
    spec = copy.deepcopy(spec)
    vector_kwargs = spec.kwargs.get("vector_kwargs", {})
    if game["preset"] == "ale" and spec.vector_entry_point and "copy" not in vector_kwargs:
        spec.kwargs["vectorization_mode"] = VectorizeMode.VECTOR_ENTRY_POINT.value
        spec.kwargs.pop("vector_kwargs", None)
        if "autoreset_mode" in vector_kwargs:
            spec.kwargs["autoreset_mode"] = vector_kwargs["autoreset_mode"]
    elif game["preset"] != "raw":
        spec.kwargs.update({name: game[name] for name in ("preset", *_OF_EVERY_ID)})
    return spec


def plan_game(
    spec: EnvSpec,
    preset: str | None,
    vectorization: VectorizeMode | None,
    env_kwargs: Mapping[str, Any],
) -> Arguments:
    if not is_game(spec):
        raise NotNative(
            f"{spec.id} is not an Atari game, so it cannot share a native batch with one."
        )
    registered = {name: spec.kwargs[name] for name in _OF_EVERY_ID if name in spec.kwargs}
    given = {name: value for name, value in spec.kwargs.items() if name not in registered}
    if "preset" in given:
        given.update(registered)
    given.update(env_kwargs)
    for name in _OF_THE_BATCH:
        given.pop(name, None)
    time_limit = given.pop("max_episode_steps", None)
    if time_limit is None:
        time_limit = spec.max_episode_steps
    preset = _preset(spec, (preset, given.pop("preset", None)), vectorization, given)
    require_known(spec.id, given)

    defaults = {**DEFAULTS, **(VECTOR_DEFAULTS if preset == "ale" else {})}
    # Gymnasium hands all of an id's arguments to ale-py's vector env, if the id has one.
    if preset == "ale" and spec.vector_entry_point:
        defaults |= PRESETS[preset] | registered
    else:
        defaults |= registered | PRESETS[preset]
    return {
        "id": spec.id,
        "preset": preset,
        "max_episode_steps": inputs.time_limit(time_limit),
        **checked(defaults, given),
    }


def _preset(
    spec: EnvSpec,
    named: Sequence[str | None],
    vectorization: VectorizeMode | None,
    given: Mapping[str, Any],
) -> str:
    choices = {name: name for name in PRESETS}
    presets = {one_of("preset", name, choices) for name in named if name is not None}
    if len(presets) > 1:
        raise ValueError(f"preset is {named[0]!r}, but the spec of {spec.id} says {named[1]!r}.")
    if vectorization is VectorizeMode.VECTOR_ENTRY_POINT:
        if presets - {"ale"} or not spec.vector_entry_point:
            raise ValueError(
                "vectorization_mode='vector_entry_point' means the 'ale' preset of an ALE/*-v5 id. "
                "Leave it out for another preset or id."
            )
        return "ale"
    if presets:
        return presets.pop()
    is_plain = vectorization is not None or not spec.vector_entry_point or given.get("obs_type")
    return "raw" if is_plain else "ale"
