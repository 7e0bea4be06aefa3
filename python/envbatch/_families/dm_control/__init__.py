"""The DeepMind Control Suite, under shimmy's ids."""

import contextlib
import importlib.util
from collections.abc import Mapping
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from envbatch._families.dm_control import envpool, learning, making, package, suite
from envbatch._families.dm_control.judge import Judge
from envbatch._families.dm_control.link import SuiteLink
from envbatch._families.dm_control.vector_env import SuiteVectorEnv
from envbatch._families.family import BuiltInFamily, Order
from envbatch._single.link import plain_class


class _DmControl(BuiltInFamily):
    name, extra = "dm_control", "dm-control"
    sample_ids = ("dm_control/cheetah-run-v0", "dm_control/finger-turn_easy-v0")
    has_fast_physics = True
    envpool_tasks = envpool.TASKS
    learner_defaults = learning.DEFAULTS
    fast_learner_defaults = learning.FAST_DEFAULTS

    def serves(self, spec: EnvSpec) -> bool:
        return making.stock_id_of(spec) in suite.IDS

    def ids(self) -> list[str]:
        package.import_shimmy()
        return super().ids()

    def register_for(self, module: str, name: str) -> None:
        is_new = name.lower().startswith(suite.NAMESPACE) and name not in gymnasium.registry
        if is_new and module in ("", "shimmy"):
            package.import_shimmy()

    def with_own_entry_point(self, spec: EnvSpec) -> EnvSpec:
        return making.with_own_entry_point(spec)

    def second_names(self) -> dict[str, str]:
        return {env_id.removeprefix(suite.NAMESPACE): env_id for env_id in suite.IDS}

    def listing(self) -> tuple[str, Mapping[str, str]]:
        if not all(map(importlib.util.find_spec, package.MODULES)):
            return 'DeepMind Control needs its extra: pip install "envbatch[dm-control]".', {}
        heading = "DeepMind Control, with the `dm-control` extra:"
        return heading, {
            env_id: "fast physics" * (task.domain in suite.FAST_SENSORS)
            for env_id, task in suite.IDS.items()
        }

    def make(self, order: Order) -> SuiteVectorEnv:
        return SuiteVectorEnv(order.spec, order.settings, [{}])

    def env_links(self) -> Mapping[str, type[SuiteLink]]:
        return {suite.ROW.entry_point: SuiteLink}

    def has_link(self, spec: EnvSpec) -> bool:
        return self.serves(spec)

    def check_rendering(self, env: gymnasium.Env[Any, Any]) -> None:
        kind, mode = plain_class(env.unwrapped), env.unwrapped.render_mode
        if f"{kind.__module__}:{kind.__qualname__}" == suite.ROW.entry_point and mode:
            package.require_renderer()

    def step_judge(self, envs: Any) -> Judge:
        return Judge(envs)

    def quiet_reference(self) -> contextlib.AbstractContextManager[object]:
        return package.quietly()


FAMILY = _DmControl()
