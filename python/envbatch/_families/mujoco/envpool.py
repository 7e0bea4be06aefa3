"""Gymnasium's MuJoCo tasks under EnvPool's names."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import load_env_creator
from gymnasium.spaces import Box

from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._families.envpool_task import (
    EnvPoolTask,
    EnvPoolView,
    Flags,
    Options,
    Rows,
    any_values,
)
from envbatch._families.mujoco.envpool_options import DEFAULTS, IN_EVERY_V5
from envbatch._simulators.mujoco.library import import_mujoco
from envbatch._support.specs import entry_point_of
from envbatch._vector.results import Info, StepResult

_ON_A_LINE = ("x_position", "x_velocity")
_IN_A_PLANE = ("x_position", "y_position", "distance_from_origin", "x_velocity", "y_velocity")
_OF_A_HUMAN = ("reward_quadctrl", "reward_alive", "reward_impact")
_INFO_KEYS = {
    "Ant": ("reward_forward", "reward_ctrl", "reward_contact", "reward_survive", *_IN_A_PLANE),
    "HalfCheetah": ("reward_run", "reward_ctrl", *_ON_A_LINE),
    "Hopper": _ON_A_LINE,
    "Humanoid": ("reward_linvel", *_OF_A_HUMAN, *_IN_A_PLANE),
    "HumanoidStandup": ("reward_linup", *_OF_A_HUMAN),
    "Pusher": ("reward_dist", "reward_ctrl", "reward_near"),
    "Reacher": ("reward_dist", "reward_ctrl"),
    "Swimmer": ("reward_fwd", "reward_ctrl", *_IN_A_PLANE),
    "Walker2d": _ON_A_LINE,
}
# EnvPool keeps v4's keys in v5, where Gymnasium has these.
_KEYS_IN_V5 = {
    "reward_run": "reward_forward",
    "reward_fwd": "reward_forward",
    "reward_linvel": "reward_forward",
    "reward_quadctrl": "reward_ctrl",
    "reward_alive": "reward_survive",
    "reward_impact": "reward_contact",
}
# What a task calls an option, if it has no argument of EnvPool's name.
_OTHER_NAMES = {
    "ctrl_cost_weight": "reward_control_weight",
    "dist_cost_weight": "reward_dist_weight",
    "near_cost_weight": "reward_near_weight",
    "contact_cost_weight": "impact_cost_weight",
    "contact_cost_range": "impact_cost_range",
}
_RANGE_ENDS = ("min", "max")


class _TaskView(EnvPoolView):
    def __init__(self, envs: NativeVectorEnv, options: Options) -> None:
        super().__init__(envs, options)
        assert isinstance(self.action_space, Box)
        # Through text, so that the float32 nearest to 0.4 becomes 0.4.
        low, high = (
            each.astype(str).astype(np.float64)
            for each in (self.action_space.low, self.action_space.high)
        )
        self.action_space = Box(low, high, dtype=np.float64)
        name = envs._env_spec.name
        self.info_spaces = {key: any_values(np.float64) for key in _INFO_KEYS.get(name, ())}
        # Gymnasium adds this to every reward and does not report it.
        self._constants = {"reward_alive": 1.0} if name == "HumanoidStandup" else {}

    def infos(self, result: StepResult, rows: Rows, is_first: Flags) -> Info:
        ours, size, has_resets = result[4], len(is_first), is_first.any()
        info = {}
        for key in self.info_spaces:
            values = ours.get(key if key in ours else _KEYS_IN_V5.get(key, key))
            if values is None:
                info[key] = np.full(size, self._constants.get(key, 0.0))
            else:
                # Gymnasium's resets report a position, and EnvPool's report zeros.
                values = np.where(is_first, 0, values) if has_resets else values
                info[key] = values.astype(np.float64, copy=False)
        return info


class _Task(EnvPoolTask):
    def arguments(self, options: Options) -> tuple[dict[str, Any], set[str]]:
        import_mujoco()
        kind = load_env_creator(entry_point_of(gymnasium.spec(self.env_id)))
        taken = inspect.signature(kind).parameters
        arguments: dict[str, Any] = {}
        followed = set()
        # EnvPool's model files are its own.
        for option in options.keys() & self.options.keys() - {"xml_file"}:
            stem, _, end = option.rpartition("_")
            name = f"{stem}_range" if end in _RANGE_ENDS else option
            if name not in taken and (name := _OTHER_NAMES.get(name, name)) not in taken:
                continue
            followed.add(option)
            if options[option] == self.options[option]:
                continue
            if end in _RANGE_ENDS:
                ends = arguments.setdefault(name, list(taken[name].default))
                ends[_RANGE_ENDS.index(end)] = options[option]
            else:
                arguments[name] = options[option]
        return arguments, followed

    def render_arguments(self) -> Mapping[str, str]:
        return {f"render_{name}": name for name in ("width", "height", "camera_id")}


class _OldAnt(_Task):
    """EnvPool's Ant-v3 observes contact forces that it never computes, so they are all zero."""

    def arguments(self, options: Options) -> tuple[dict[str, Any], set[str]]:
        arguments, followed = super().arguments(options)
        zeros = {"use_contact_forces": True, "contact_force_range": (0, 0)}
        return arguments | zeros, followed - {"contact_force_min", "contact_force_max"}


class _OldAntView(_TaskView):
    def infos(self, result: StepResult, rows: Rows, is_first: Flags) -> Info:
        # With contact forces, Gymnasium's Ant-v4 reports their cost under this key.
        info = super().infos(result, rows, is_first)
        info["reward_ctrl"] = result[1] - info["reward_forward"] - info["reward_survive"]
        return info


def _tasks() -> Iterator[tuple[str, EnvPoolTask]]:
    for name, (oldest, of_v4, changed_in_v5) in DEFAULTS.items():
        # Gymnasium runs Pusher-v4 only on MuJoCo 2.
        if name != "Pusher":
            old = of_v4 | ({"use_contact_force": True} if "use_contact_force" in of_v4 else {})
            task, view = (_OldAnt, _OldAntView) if name == "Ant" else (_Task, _TaskView)
            yield f"{name}-v{oldest}", task(f"{name}-v4", old, view)
            yield f"{name}-v4", _Task(f"{name}-v4", of_v4, _TaskView)
        yield f"{name}-v5", _Task(f"{name}-v5", of_v4 | IN_EVERY_V5 | changed_in_v5, _TaskView)


TASKS = dict(_tasks())
