"""Users' own envs, from shared libraries."""

from gymnasium.envs.registration import EnvSpec

from envbatch._families.family import Family, Order
from envbatch._families.plugin.library import ROW
from envbatch._families.plugin.vector_env import PluginVectorEnv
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


FAMILY = _Plugins()
