"""MuJoCo: which of Gymnasium's classes are native, and their arguments as the engine takes them."""

import dataclasses
import inspect
import numbers
import os
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from envbatch._backends.native.rows import Row, Tables
from envbatch._support.inputs import as_array, true_or_false, whole_number
from envbatch._support.specs import entry_point_of

# Gymnasium's module and class, and the bodies that the task finds by name.
_TASKS = {
    "ant": ("AntEnv", ()),
    "half_cheetah": ("HalfCheetahEnv", ()),
    "hopper": ("HopperEnv", ()),
    "humanoid": ("HumanoidEnv", ()),
    "humanoidstandup": ("HumanoidStandupEnv", ()),
    "inverted_double_pendulum": ("InvertedDoublePendulumEnv", ()),
    "inverted_pendulum": ("InvertedPendulumEnv", ()),
    "pusher": ("PusherEnv", ("tips_arm", "object", "goal")),
    "reacher": ("ReacherEnv", ("fingertip", "target")),
    "swimmer": ("SwimmerEnv", ()),
    "walker2d": ("Walker2dEnv", ()),
}
# Gymnasium runs Pusher-v4 only on MuJoCo 2.
ENTRY_POINTS = {
    f"gymnasium.envs.mujoco.{task}_v{version}:{name}": (task, version)
    for task, (name, _) in _TASKS.items()
    for version in (4, 5)
    if (task, version) != ("pusher", 4)
}

_NUMBERS = (
    "contact_cost_weight",
    "ctrl_cost_weight",
    "forward_reward_weight",
    "healthy_reward",
    "impact_cost_weight",
    "reset_noise_scale",
    "reward_control_weight",
    "reward_dist_weight",
    "reward_near_weight",
    "uph_cost_weight",
)
_RANGES = (
    "contact_cost_range",
    "contact_force_range",
    "healthy_angle_range",
    "healthy_state_range",
    "healthy_z_range",
    "impact_cost_range",
)
_FLAGS = (
    "exclude_current_positions_from_observation",
    "include_cfrc_ext_in_observation",
    "include_cinert_in_observation",
    "include_cvel_in_observation",
    "include_qfrc_actuator_in_observation",
    "terminate_when_unhealthy",
    "use_contact_forces",
)
_OTHERS = ("xml_file", "frame_skip", "main_body", "default_camera_config")
# A step cannot be interrupted.
_MOST_FRAMES = 10_000

ROW = Row("", "mujoco", arguments=(*_NUMBERS, *_RANGES, *_FLAGS, *_OTHERS))


def is_task(spec: EnvSpec) -> bool:
    return entry_point_of(spec) in ENTRY_POINTS


def may_be_flat(task: str) -> bool:
    """Under fast physics. These observe the forces on bodies, which need the whole engine."""
    return task not in ("ant", "humanoid", "humanoidstandup")


def task_of(spec: EnvSpec) -> tuple[str, int]:
    """Its name and version."""
    return ENTRY_POINTS[entry_point_of(spec)]


def task_of_class(plain: type) -> tuple[str, int]:
    return ENTRY_POINTS[f"{plain.__module__}:{plain.__qualname__}"]


def with_plain_arguments(spec: EnvSpec) -> EnvSpec:
    return dataclasses.replace(
        spec, kwargs={name: _plain(name, value) for name, value in spec.kwargs.items()}
    )


def task_tables(spec: EnvSpec, reference: Any) -> Tables:
    defaults = _defaults(type(reference))
    return _tables(*task_of(spec), reference, defaults | spec.kwargs)


def tables_of_env(plain: type, env: Any) -> tuple[str, Tables]:
    """The task's name and tables, from the attributes in which an env keeps its arguments."""
    task, version = task_of_class(plain)
    arguments = {name: getattr(env, f"_{name}", each) for name, each in _defaults(plain).items()}
    for name, value in arguments.items():
        if name in _NUMBERS and type(value) not in (int, float):
            raise ValueError(f"its {name} is {value!r}, with which NumPy rounds differently")
    _plain("frame_skip", env.frame_skip)
    return task, _tables(task, version, env, arguments)


def _defaults(kind: type) -> dict[str, Any]:
    return {name: each.default for name, each in inspect.signature(kind).parameters.items()}


def _tables(task: str, version: int, reference: Any, arguments: dict[str, Any]) -> Tables:
    defaults = _defaults(type(reference))
    values = {name: arguments[name] for name in (*_NUMBERS, *_RANGES, *_FLAGS) if name in defaults}
    values |= {name: reference.model.body(name).id for name in _TASKS[task][1]}
    if task == "ant":
        values["main_body"] = reference.model.body(arguments.get("main_body", "torso")).id
    values.update(
        version=version,
        frame_skip=reference.frame_skip,
        timestep=reference.model.opt.timestep,
    )
    return {name: np.array(value, np.float64) for name, value in values.items()}


def _plain(name: str, value: Any) -> Any:
    if name in _FLAGS:
        return true_or_false(name, value)
    if name == "frame_skip":
        return whole_number(name, value, 1, _MOST_FRAMES)
    if name == "xml_file" and isinstance(value, os.PathLike):
        return os.path.abspath(os.path.expanduser(value))
    if name in (*_NUMBERS, *_RANGES):
        array = as_array(value)
        shape, kind = ((2,), "two numbers") if name in _RANGES else ((), "a number")
        if array.shape != shape or array.dtype.kind not in "iuf" or np.isnan(array).any():
            raise TypeError(f"{name} must be {kind}, not {value!r}.")
        # The type of a NumPy scalar shows in the reference's infos.
        return value if isinstance(value, numbers.Real) else array.tolist()
    return value
