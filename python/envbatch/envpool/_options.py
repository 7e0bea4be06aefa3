"""EnvPool's options, checked and turned into those of `make_vec`."""

import difflib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._families.envpool_task import EnvPoolTask
from envbatch._make.entry import make_vec
from envbatch._support.inputs import real_number, true_or_false, whole_number, without_tensors

_OF_EVERY_POOL = {
    "num_envs": 1,
    "batch_size": 0,
    "num_threads": 0,
    "max_num_players": 1,
    "thread_affinity_offset": -1,
    "base_path": "",
    "seed": 42,
    "env_seed": [],
    "gym_reset_return_info": True,
}
# EnvPool takes these too, and leaves them out of its `config`.
_OF_PICTURES = {
    "from_pixels": False,
    "render_mode": None,
    "render_env_id": 0,
    "render_width": 0,
    "render_height": 0,
    "render_camera_id": -1,
}
# `reward_threshold` is only there to be read back.
_ALWAYS_FOLLOWED = {
    *("num_envs", "batch_size", "num_threads", "seed", "env_seed"),
    *("max_episode_steps", "reward_threshold", "render_mode", "render_env_id"),
}
_INT32 = (-(2**31), 2**31 - 1)


@dataclass(frozen=True)
class Plan:
    task_id: str
    task: EnvPoolTask
    config: dict[str, Any]
    pictures: dict[str, Any]
    # For `make_vec`.
    arguments: dict[str, Any]

    def make_envs(self, **changes: Any) -> NativeVectorEnv:
        envs = make_vec(self.task.env_id, backend="native", **self.arguments | changes)
        assert isinstance(envs, NativeVectorEnv)
        return envs


def plan_of(task_id: str, task: EnvPoolTask, given: dict[str, Any]) -> Plan:
    defaults: dict[str, Any] = {**_OF_EVERY_POOL, **task.options, **_OF_PICTURES}
    _require_known(task_id, given, defaults)
    given = _with_seeds_in_place(given)
    options = {
        name: _like(default, name, given.get(name, default)) for name, default in defaults.items()
    }
    size = whole_number("num_envs", options["num_envs"], 1)
    options["batch_size"] = whole_number("batch_size", options["batch_size"], 0, size) or size
    whole_number("max_episode_steps", options["max_episode_steps"], 1)
    whole_number("render_env_id", options["render_env_id"], 0, size - 1)
    if options["env_seed"]:
        seeds_of(options["env_seed"], size)
    if options["render_mode"] not in (None, "rgb_array"):
        raise ValueError(
            f"envbatch.envpool has render_mode='rgb_array', and not {options['render_mode']!r}."
        )

    arguments, followed = task.arguments(options)
    renamed = {"render_mode": "render_mode", **task.render_arguments()}
    arguments |= {
        ours: options[name] for name, ours in renamed.items() if options[name] != defaults[name]
    }
    for name in given:
        if options[name] != defaults[name] and name not in {*_ALWAYS_FOLLOWED, *followed, *renamed}:
            raise ValueError(
                f"envbatch.envpool does not support {name}={options[name]!r} for {task_id}. "
                f"Leave it at {defaults[name]!r}."
            )
    arguments |= {name: options[name] for name in ("num_envs", "batch_size", "max_episode_steps")}
    arguments["num_threads"] = whole_number("num_threads", options["num_threads"], 0) or None
    pictures = {name: options.pop(name) for name in _OF_PICTURES}
    return Plan(task_id, task, options, pictures, arguments)


def seeds_of(seed: Any, num_envs: int) -> list[int]:
    """One for each env. EnvPool's generators take a negative seed as unsigned."""
    seed = without_tensors(seed)
    if np.ndim(seed) == 0:
        first = whole_number("seed", seed, *_INT32)
        seeds = list(range(first, first + num_envs))
    else:
        seeds = [whole_number("A seed", each, *_INT32) for each in seed]
    if len(seeds) != num_envs:
        raise ValueError(f"There are {num_envs} envs but {len(seeds)} seeds.")
    return [each % 2**32 for each in seeds]


def _require_known(task_id: str, given: dict[str, Any], defaults: dict[str, Any]) -> None:
    for name in given:
        if name not in defaults:
            nearest = difflib.get_close_matches(name, defaults, n=1)
            hint = f"Did you mean {nearest[0]!r}?" if nearest else f"It has {', '.join(defaults)}."
            raise TypeError(f"{task_id} has no option {name!r}. {hint}")


def _with_seeds_in_place(given: dict[str, Any]) -> dict[str, Any]:
    """A list given as `seed` stands in the config as `env_seed`."""
    seed = without_tensors(given.get("seed", 0))
    if np.ndim(seed) == 0:
        return given
    if "env_seed" in given:
        raise ValueError("Pass a list of seeds as seed or as env_seed, not as both.")
    if len(seed) == 0:
        raise ValueError("seed is an empty list. Pass one number, or one for each env.")
    return given | {"seed": 0, "env_seed": seed}


def _like(default: Any, name: str, value: Any) -> Any:
    """The value as a plain one of its default's type."""
    if isinstance(default, bool):
        return true_or_false(name, value)
    if isinstance(default, int):
        return whole_number(name, value, *_INT32)
    if isinstance(default, float):
        return real_number(name, value, -math.inf, math.inf)
    if isinstance(default, list | tuple):
        if np.ndim(value := without_tensors(value)) != 1:
            raise TypeError(f"{name} must be a list of integers, not {value!r}.")
        return type(default)(whole_number(f"Each of {name}", each, *_INT32) for each in value)
    return value if value is None else str(value)
