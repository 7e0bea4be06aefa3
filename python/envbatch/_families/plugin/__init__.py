"""Users' own envs, from shared libraries."""

from collections.abc import Mapping

from gymnasium.envs.registration import EnvSpec

from envbatch._families.family import Family, Order
from envbatch._families.plugin.library import ROW
from envbatch._families.plugin.link import PluginLink
from envbatch._families.plugin.vector_env import PluginEnv, PluginVectorEnv
from envbatch._support.specs import entry_point_of


class _Plugins(Family):
    name = "plugin"
    backend = "native"
    bench_sizes = (8, 4096)
    arguments_that_run_code = ("library",)

    def serves(self, spec: EnvSpec) -> bool:
        return entry_point_of(spec) == ROW.entry_point

    def make(self, order: Order) -> PluginVectorEnv:
        return PluginVectorEnv(order.spec, order.settings, [{}])

    def env_links(self) -> Mapping[str, type[PluginLink]]:
        # Stored specs have the first name for the class.
        return dict.fromkeys((ROW.entry_point, f"{PluginEnv.__module__}:PluginEnv"), PluginLink)


FAMILY = _Plugins()
