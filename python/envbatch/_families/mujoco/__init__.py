"""Gymnasium's MuJoCo tasks."""

import contextlib
from collections.abc import Mapping
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from envbatch._families.family import BuiltInFamily, Order
from envbatch._families.mujoco import envpool, learning, tasks
from envbatch._families.mujoco.bare_physics import PEERS
from envbatch._families.mujoco.judge import Judge
from envbatch._families.mujoco.link import MujocoLink
from envbatch._families.mujoco.vector_env import MujocoVectorEnv
from envbatch._simulators.mujoco.library import collecting_warnings
from envbatch._simulators.mujoco.opengl import require_opengl


class _Mujoco(BuiltInFamily):
    name = extra = "mujoco"
    sample_ids = ("Hopper-v5",)
    bench_peers = PEERS
    envpool_tasks = envpool.TASKS
    learner_defaults = learning.DEFAULTS
    has_fast_physics = True
    fast_learner_defaults = learning.FAST_DEFAULTS

    def serves(self, spec: EnvSpec) -> bool:
        return tasks.is_task(spec)

    def listing(self) -> tuple[str, Mapping[str, str]]:
        heading = "MuJoCo tasks, with the `mujoco` extra and all their arguments:"
        return heading, dict.fromkeys(self.ids(), "")

    def make(self, order: Order) -> MujocoVectorEnv:
        return MujocoVectorEnv(tasks.with_plain_arguments(order.spec), order.settings, [{}])

    def env_links(self) -> Mapping[str, type[MujocoLink]]:
        return dict.fromkeys(tasks.ENTRY_POINTS, MujocoLink)

    def check_rendering(self, env: gymnasium.Env[Any, Any]) -> None:
        renderer = getattr(env.unwrapped, "mujoco_renderer", None)
        if renderer is not None and renderer.viewer is None and env.unwrapped.render_mode:
            require_opengl(env.unwrapped.render_mode)

    def step_judge(self, envs: Any) -> Judge:
        return Judge(envs)

    def quiet_reference(self) -> contextlib.AbstractContextManager[object]:
        # Our envs report the same warnings, which MuJoCo would write to a file.
        return collecting_warnings()


FAMILY = _Mujoco()
