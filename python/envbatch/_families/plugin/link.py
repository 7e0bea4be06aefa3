"""A plugin's single env. Its Python side is a batch of one, to which the state is lent."""

from typing import Any

import numpy as np

from envbatch import _core
from envbatch._families.plugin.library import ROW, Plugin
from envbatch._single.env_link import EnvLink
from envbatch._single.link import Options, Values
from envbatch._vector.contract import PHASES
from envbatch._vector.space_tree import holds_arrays

_RUNNING, _ENDED = PHASES.index(b"running"), PHASES.index(b"ended")


class PluginLink(EnvLink):
    kept = ("_envs",)

    def __init__(self, owner: Any, options: Options) -> None:
        if not holds_arrays(owner.observation_space):
            raise ValueError("its observations are a Dict, so it runs as a native batch of one")
        super().__init__(owner, options)
        plugin = Plugin(owner._envs._env_spec.kwargs)
        tables = {"parameters": np.array([*plugin.parameters.values()], np.float64)}
        loans = {"plugin": [(plugin.address, 0)]}
        self._layer = _core.EnvsLayer(self.chain, ROW.kind, tables, loans, "generic", True, 0.0)
        sizes = self._layer.info_sizes()
        self.describe_infos(sizes, *[dict.fromkeys(sizes, 0.0)] * 2)
        _take_generator(owner, owner._envs)

    def load_env(self, values: Values) -> tuple[_core.Layer, object]:
        if values["_envs"].closed:
            raise ValueError("it has been closed")
        fields = values["_envs"]._pool.read(["state", "phase"], None)
        self._layer.write([0], [fields["state"][0].tolist()], fields["phase"][0] == _RUNNING)
        return self._layer, None

    def unload(self, values: Values) -> None:
        phase = _RUNNING if self._layer.is_running else _ENDED
        fields = {"state": self._layer.read([0]), "phase": [phase]}
        values["_envs"]._pool.write(
            {name: np.array(each, np.uint8) for name, each in fields.items()}, None
        )

    def run_python(self, method: Any, /, *args: Any, **kwargs: Any) -> Any:
        owner: Any = self.owner()
        owner._envs.set_attr("np_random", owner.np_random)
        result = method(*args, **kwargs)
        _take_generator(owner, owner._envs)
        return result

    def state(self, values: Values) -> Values:
        values["_envs"].set_attr("np_random", values["_np_random"])
        return values


def _take_generator(env: Any, batch: Any) -> None:
    env.np_random.bit_generator.state = batch.np_random[0].bit_generator.state
