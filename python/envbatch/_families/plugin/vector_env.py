"""The vector env over a plugin, and the single env that `gymnasium.make` gives for one."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

from envbatch import _core
from envbatch._backends.native.attributes import Attributes
from envbatch._backends.native.rows import Family
from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._families.plugin.library import FAMILY, Plugin
from envbatch._support import hardware, inputs
from envbatch._vector.actions import ActionFormat
from envbatch._vector.buffers import BufferFormat
from envbatch._vector.results import Info, ResultLayout
from envbatch._vector.seeds import SeedRecord
from envbatch._vector.settings import Settings
from envbatch._vector.snapshots import SnapshotFormat
from envbatch._vector.space_tree import SpaceTree

# Two steps' results and final results, and the bounds of the batched space.
_COPIES_OF_AN_OBSERVATION = 8
_BYTES_PER_ENV = 200


class PluginVectorEnv(NativeVectorEnv):
    """A plugin's envs on the thread pool. `make_vec` makes it."""

    def __init__(self, spec: EnvSpec, settings: Settings) -> None:
        self._start(spec, FAMILY, settings, [{}])

    def _build(
        self, spec: EnvSpec, family: Family, settings: Settings, maps: list[dict[str, Any]]
    ) -> None:
        self._stock_envs, size = [], settings.num_envs
        plugin = Plugin(spec.kwargs)
        observation = plugin.observation_space
        row_bytes = math.prod(observation.shape or ()) * np.dtype(observation.dtype).itemsize
        bytes_each = _BYTES_PER_ENV + plugin.state_bytes + _COPIES_OF_AN_OBSERVATION * row_bytes
        hardware.require_memory(spec.id, size, bytes_each)
        self._adopt_spaces(observation, plugin.action_space, PluginEnv.metadata, None)

        time_limit = spec.kwargs.get("max_episode_steps")
        time_limit = spec.max_episode_steps if time_limit is None else time_limit
        tables = {"parameters": np.array([*plugin.parameters.values()], np.float64)}
        pool = self._open_pool(
            tables,
            inputs.time_limit(time_limit),
            loans={"plugin": [(plugin.address, 0)]},
        )
        spaces = {"observation_space": observation, "action_space": plugin.action_space}
        self._attributes = _PluginAttributes(pool, self._seeds, {**plugin.parameters, **spaces})
        self._actions = ActionFormat(spec.id, plugin.action_space, size)
        self._results = ResultLayout(1, [key for key, *_ in pool.infos], size)
        self._buffers = BufferFormat(SpaceTree(observation), size)
        kind = f"plugin:{re.sub(r'[^!-~]', '_', plugin.name)}:{plugin.state_version}"
        self._snapshots = SnapshotFormat(
            kind, tables, pool.fields(), other_tables="other parameters"
        )


class _PluginAttributes(Attributes):
    def __init__(self, pool: _core.Pool, seeds: SeedRecord, fixed: Mapping[str, Any]) -> None:
        super().__init__(pool, Family("", "", fixed=tuple(fixed)), [], seeds)
        self._fixed = fixed

    def _call_other(
        self, envs: Sequence[int], name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Any, ...]:
        self._require_usable()
        if name not in self._fixed:
            raise AttributeError(
                f"A plugin's envs have no {name!r}, only {', '.join(self._fixed)} and np_random."
            )
        return (self._fixed[name],) * len(envs)


class PluginEnv(gymnasium.Env[Any, Any]):
    """A batch of one."""

    def __init__(self, **arguments: Any) -> None:
        spec = EnvSpec("Plugin", FAMILY.entry_point, kwargs=arguments)
        self._envs = PluginVectorEnv(spec, Settings(1, AutoresetMode.DISABLED, True, 1, 1, False))
        self.observation_space = self._envs.single_observation_space
        self.action_space = self._envs.single_action_space

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        observations, info = self._envs.reset(seed=seed)
        return self._single(observations), _single_info(info)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        observations, rewards, terminated, _, info = self._envs.step([action])
        return (
            self._single(observations),
            rewards.item(),
            terminated.item(),
            False,
            _single_info(info),
        )

    def close(self) -> None:
        self._envs.close()

    def _single(self, observations: Any) -> Any:
        return observations.item() if observations.ndim == 1 else observations[0]


def _single_info(info: Info) -> Info:
    return {key: values.item() for key, values in info.items() if f"_{key}" in info}
