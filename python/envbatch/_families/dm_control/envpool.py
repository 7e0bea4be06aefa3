"""The tasks under EnvPool's names, such as WalkerWalk-v1."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Dict
from numpy.typing import NDArray

from envbatch._families.dm_control import suite
from envbatch._families.envpool_task import EnvPoolTask, EnvPoolView, Flags, Options, Rows
from envbatch._vector.results import StepResult

# EnvPool's `frame_skip`, which is the frames in one of the task's steps, where that is not 1.
_FRAMES = {
    **{"ball_in_cup": 10, "finger": 2, "fish": 10, "hopper": 4, "humanoid": 5},
    **{"manipulator": 10, "quadruped": 4, "swimmer": 15, "walker": 10},
}


class _View(EnvPoolView):
    def __init__(self, envs: Any, options: Options) -> None:
        super().__init__(envs, options)
        env = envs._inner
        # EnvPool has the entries in the task's own order.
        self._keys = list(env.task.get_observation(env.physics))
        self.observation_space = Dict(
            [(key, envs.single_observation_space[key]) for key in self._keys]
        )

    def observations(self, observations: Any) -> Any:
        return {key: observations[key] for key in self._keys}

    def discounts(self, result: StepResult, rows: Rows, is_first: Flags) -> NDArray[np.float32]:
        return np.ones(len(is_first), np.float32)


class _Task(EnvPoolTask):
    def arguments(self, options: Options) -> tuple[dict[str, Any], set[str]]:
        # `max_episode_steps` is then the only limit.
        arguments: dict[str, Any] = {"task_kwargs": {"time_limit": math.inf}}
        pictures = {
            name: options[f"render_{name}"]
            for name, unset in (("width", 0), ("height", 0), ("camera_id", -1))
            if options[f"render_{name}"] != unset
        }
        followed = {f"render_{name}" for name in pictures}
        return arguments | ({"render_kwargs": pictures} if pictures else {}), followed


def _options(task: suite.Task) -> Mapping[str, Any]:
    frames = _FRAMES.get(task.domain, 1)
    return {
        "max_episode_steps": 1000,
        "frame_skip": frames,
        "frame_stack": 1,
        "task_name": task.name,
    }


TASKS = {
    f"{task.domain}_{task.name}".title().replace("_", "") + "-v1": _Task(
        env_id, _options(task), _View
    )
    for env_id, task in suite.IDS.items()
}
