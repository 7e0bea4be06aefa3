"""Checks one Atari game's arguments, and puts them in the form that the engine takes."""

import difflib
import math
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from envbatch import _core
from envbatch._backends.native.rows import NotNative
from envbatch._families.atari.presets import DEFAULTS, PRESETS, Arguments
from envbatch._support.inputs import one_of, true_or_false, whole_number, without_tensors

# A step cannot be interrupted, so no argument may make one take minutes.
_MOST_FRAMES_AT_ONCE = 1000
_MOST_EXTENT = 1024
_MOST_FRAMES = 2**62

_FLAGS = (
    "full_action_space",
    "continuous",
    "use_fire_reset",
    "episodic_life",
    "life_loss_info",
    "reward_clipping",
    "maxpool",
    "score_info",
    "ram_info",
)
# In the order of the enumerations in C++.
_CHOICES: dict[str, tuple[str | None, ...]] = {
    "obs_type": ("rgb", "grayscale", "ram"),
    "interpolation": ("area", "bilinear"),
    "stack_padding": ("reset", "zero"),
    "layout": ("stacked", "channels_first", "channels_last"),
    "normalization": (None, "unit", "signed"),
}
# The lowest and highest values of the numbers that may also be None.
_OPTIONAL = {
    "mode": (0, 2**31 - 1),
    "difficulty": (0, 2**31 - 1),
    "max_num_frames_per_episode": (0, _MOST_FRAMES),
    "img_height": (1, _MOST_EXTENT),
    "img_width": (1, _MOST_EXTENT),
    "stack_num": (1, _MOST_EXTENT),
}
_REALS = {"repeat_action_probability": 1, "continuous_action_threshold": math.inf}
_FOR_PIXELS = ("grayscale", "maxpool", "img_height", "img_width", "interpolation", "layout")


def require_known(env_id: str, names: Iterable[str]) -> None:
    for name in names:
        if name not in DEFAULTS:
            nearest = difflib.get_close_matches(name, DEFAULTS, n=1)
            hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
            raise TypeError(
                f"{env_id} has no argument {name!r}. {hint}It takes {', '.join(DEFAULTS)}."
            )


def checked(defaults: Mapping[str, Any], given: Mapping[str, Any]) -> Arguments:
    """A plain value for every argument."""
    values = {**defaults, **given}
    _refuse_what_needs_ale(values)
    grayscale = true_or_false("grayscale", values["grayscale"])
    if values["obs_type"] is None:
        values["obs_type"] = "grayscale" if grayscale else "rgb"
    if values["score_info"] is None:
        values["score_info"] = values["episodic_life"]

    for name in _FLAGS:
        values[name] = true_or_false(name, values[name])
    for name, choices in _CHOICES.items():
        values[name] = one_of(name, values[name], {str(choice): choice for choice in choices})
    for name, (lowest, highest) in _OPTIONAL.items():
        if values[name] is not None:
            values[name] = whole_number(name, values[name], lowest, highest)
    values["game"] = one_of("game", values["game"], {game: game for game in _core.atari_games()})
    values["frameskip"] = _frameskip(values["frameskip"])
    values["noop_max"] = whole_number("noop_max", values["noop_max"], 0, _MOST_FRAMES_AT_ONCE)
    for name, most in _REALS.items():
        values[name] = _real(name, values[name], most)

    values["grayscale"] = values["obs_type"] == "grayscale"
    for name in _FOR_PIXELS:
        if values["obs_type"] == "ram" and given.get(name):
            raise ValueError(f"{name}={given[name]!r} is for pixels, but obs_type is 'ram'.")
    if "grayscale" in given and grayscale != values["grayscale"]:
        raise ValueError(f"grayscale={grayscale} contradicts obs_type={values['obs_type']!r}.")
    return values


def as_numbers(game: Mapping[str, Any]) -> dict[str, float]:
    skip = game["frameskip"]
    least_skip, skip_end = skip if isinstance(skip, tuple) else (skip, skip + 1)
    return {
        "library": list(PRESETS).index(game["preset"]),
        "least_skip": least_skip,
        "skip_choices": skip_end - least_skip,
        **{name: game[name] for name in (*_FLAGS, "noop_max", "repeat_action_probability")},
        "continuous_action_threshold": game["continuous_action_threshold"],
        **{name: choices.index(game[name]) for name, choices in _CHOICES.items()},
        **{name: game[name] or 0 for name in _OPTIONAL},
        **{name: -1 for name in ("mode", "difficulty") if game[name] is None},
    }


def _refuse_what_needs_ale(values: Arguments) -> None:
    if isinstance(values["game"], str) and values["game"].lower() not in _core.atari_games():
        raise NotNative(
            f"Native Atari has ale-py's 104 games, and not the game {values['game']!r}."
        )
    if true_or_false("sound_obs", values["sound_obs"]):
        raise NotNative("Native Atari makes no sound, so it does not support sound_obs.")
    if whole_number("thread_affinity_offset", values["thread_affinity_offset"], -1) != -1:
        raise ValueError(
            f"thread_affinity_offset is {values['thread_affinity_offset']}, but native Atari does "
            "not pin its threads. Leave it at -1, and confine the process with taskset."
        )
    if str(values["render_mode"]).lower() == "human":
        raise NotNative("Native Atari has no window, so it does not support render_mode='human'.")
    modes = {"rgb_array": "rgb_array", "None": None}
    values["render_mode"] = one_of("render_mode", values["render_mode"], modes)


def _frameskip(value: Any) -> int | tuple[int, int]:
    value = without_tensors(value)
    if not isinstance(value, list | tuple) and np.ndim(value) == 0:
        return whole_number("frameskip", value, 1, _MOST_FRAMES_AT_ONCE)
    bounds = [whole_number("frameskip", each, 1, _MOST_FRAMES_AT_ONCE) for each in value]
    if len(bounds) != 2 or bounds[0] >= bounds[1]:
        raise ValueError(
            f"frameskip must be a number or a range (low, high) with low < high, not {value!r}."
        )
    return bounds[0], bounds[1]


def _real(name: str, value: Any, highest: float) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    if value < 0 or not value <= highest:
        raise ValueError(f"{name} must be from 0 to {highest}, not {value}.")
    return float(value)
