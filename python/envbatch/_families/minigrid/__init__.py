"""MiniGrid, without BabyAI and the levels made by wave function collapse."""

import importlib.util
from collections.abc import Mapping

import gymnasium
from gymnasium.envs.registration import EnvSpec

from envbatch._families.family import BuiltInFamily, Order
from envbatch._families.minigrid import envpool, ids, learning, levels, package, wrapper_links
from envbatch._families.minigrid.link import GridLink
from envbatch._families.minigrid.vector_env import GridVectorEnv
from envbatch._single.link import Link
from envbatch._support.specs import entry_point_of


class _MiniGrid(BuiltInFamily):
    name = extra = "minigrid"
    sample_ids = ("MiniGrid-Fetch-5x5-N2-v0", "MiniGrid-DoorKey-8x8-v0")
    bench_sizes = (8, 256)
    envpool_tasks = envpool.TASKS
    learner_defaults = learning.DEFAULTS
    learner_wrappers = learning.WRAPPERS

    def serves(self, spec: EnvSpec) -> bool:
        return entry_point_of(spec) in levels.BY_ENTRY_POINT

    def ids(self) -> list[str]:
        package.module()
        return super().ids()

    def register_for(self, module: str, name: str) -> None:
        is_new = name.lower().startswith(package.PREFIXES) and name not in gymnasium.registry
        if is_new and module in ("", "minigrid"):
            package.module()

    def second_names(self) -> dict[str, str]:
        return {env_id: env_id for env_id in ids.IDS}

    def listing(self) -> tuple[str, Mapping[str, str]]:
        if importlib.util.find_spec("minigrid") is None:
            return 'MiniGrid needs its extra: pip install "envbatch[minigrid]".', {}
        return "MiniGrid, with the `minigrid` extra:", dict.fromkeys(ids.IDS, "")

    def make(self, order: Order) -> GridVectorEnv:
        return GridVectorEnv(order.spec, order.settings, [{}])

    def env_links(self) -> Mapping[str, type[GridLink]]:
        return dict.fromkeys(levels.BY_ENTRY_POINT, GridLink)

    def wrapper_links(self) -> Mapping[str, type[Link]]:
        return wrapper_links.LINKS


FAMILY = _MiniGrid()
