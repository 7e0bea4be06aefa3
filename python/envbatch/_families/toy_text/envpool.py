"""Toy text under EnvPool's names."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box

from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._families.envpool_task import (
    NO_LIMIT,
    EnvPoolTask,
    EnvPoolView,
    Flags,
    Options,
    Rows,
    any_values,
)
from envbatch._support.inputs import one_of
from envbatch._vector.results import Info, StepResult


class _GridView(EnvPoolView):
    def observations(self, observations: Any) -> Any:
        return observations.astype(np.int32)


class _CliffView(_GridView):
    info_spaces = {"prob": any_values(np.float32)}  # noqa: RUF012

    def infos(self, result: StepResult, rows: Rows, is_first: Flags) -> Info:
        return {"prob": result[4]["prob"].astype(np.float32)}


class _BlackjackView(EnvPoolView):
    def __init__(self, envs: NativeVectorEnv, options: Options) -> None:
        super().__init__(envs, options)
        self.observation_space = Box(0, 31, (3,), np.int32)

    def observations(self, observations: Any) -> Any:
        return np.stack(observations, axis=1, dtype=np.int32)


class _Lake(EnvPoolTask):
    def arguments(self, options: Options) -> tuple[dict[str, Any], set[str]]:
        return {"map_name": one_of("size", options["size"], {"4": "4x4", "8": "8x8"})}, {"size"}


def _lake(env_id: str, steps: int, threshold: float, size: int) -> EnvPoolTask:
    options = {"max_episode_steps": steps, "reward_threshold": threshold, "size": size}
    return _Lake(env_id, options, _GridView)


def _cliff(is_slippery: bool) -> EnvPoolTask:
    options = {"max_episode_steps": NO_LIMIT, "is_slippery": is_slippery}
    return EnvPoolTask("CliffWalking-v1", options, _CliffView, {"is_slippery": "is_slippery"})


_BLACKJACK = EnvPoolTask(
    "Blackjack-v1",
    {"max_episode_steps": NO_LIMIT, "natural": False, "sab": True},
    _BlackjackView,
    {"natural": "natural", "sab": "sab"},
)

TASKS = {
    "FrozenLake-v1": _lake("FrozenLake-v1", 100, 0.7, 4),
    "FrozenLake8x8-v1": _lake("FrozenLake8x8-v1", 200, 0.85, 8),
    "Taxi-v3": EnvPoolTask(
        "Taxi-v4", {"max_episode_steps": 200, "reward_threshold": 8.0}, _GridView
    ),
    "CliffWalking-v0": _cliff(is_slippery=False),
    "CliffWalking-v1": _cliff(is_slippery=False),
    "CliffWalkingSlippery-v1": _cliff(is_slippery=True),
    "tabular/CliffWalking-v0": _cliff(is_slippery=False),
    "Blackjack-v1": _BLACKJACK,
    "tabular/Blackjack-v0": _BLACKJACK,
}
