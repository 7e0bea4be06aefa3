"""The vector env over a plugin, and the single env that `gymnasium.make` gives for one."""

import functools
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
from envbatch._backends.native.blueprint import Blueprint
from envbatch._backends.native.nested_layout import layout_for
from envbatch._backends.native.rows import Row
from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._families.plugin.library import ROW, Plugin
from envbatch._support import inputs
from envbatch._vector.results import Info
from envbatch._vector.seeds import SeedRecord
from envbatch._vector.settings import Settings
from envbatch._vector.space_tree import SpaceTree

# Two steps' results and final results, and the bounds of the batched space.
_COPIES_OF_AN_OBSERVATION = 8
_BYTES_PER_ENV = 200


class PluginVectorEnv(NativeVectorEnv):
    """A plugin's envs on the thread pool. `make_vec` makes it."""

    def _blueprint(self) -> Blueprint:
        spec = self._env_spec
        plugin = Plugin(spec.kwargs)
        observation, action = plugin.observation_space, plugin.action_space
        row_bytes = sum(map(_bytes_of, SpaceTree(observation).leaves))
        time_limit = spec.kwargs.get("max_episode_steps")
        tables = {"parameters": np.array([*plugin.parameters.values()], np.float64)}
        fixed = {**plugin.parameters, "observation_space": observation, "action_space": action}
        return Blueprint(
            name=spec.id,
            row=ROW,
            bytes_an_env=_BYTES_PER_ENV
            + plugin.state_bytes
            + _COPIES_OF_AN_OBSERVATION * row_bytes,
            time_limit=inputs.time_limit(
                spec.max_episode_steps if time_limit is None else time_limit
            ),
            metadata=PluginEnv.metadata,
            tables=tables,
            loans={"plugin": [(plugin.address, 0)]},
            spaces=lambda _: (observation, action),
            attributes=lambda pool, seeds: _PluginAttributes(pool, seeds, fixed),
            # Names such as "reward/forward" are usual, and version 1 kept them whole.
            layout=functools.partial(layout_for, nests_infos=False),
            snapshot_kind=f"plugin:{re.sub(r'[^!-~]', '_', plugin.name)}:{plugin.state_version}",
            snapshot_tables=tables,
            other_tables="other parameters",
        )


def _bytes_of(leaf: gymnasium.Space[Any]) -> int:
    if isinstance(leaf, gymnasium.spaces.Text):
        return leaf.max_length
    return math.prod(leaf.shape or ()) * np.dtype(leaf.dtype).itemsize


class _PluginAttributes(Attributes):
    def __init__(self, pool: _core.Pool, seeds: SeedRecord, fixed: Mapping[str, Any]) -> None:
        super().__init__(pool, Row("", "", fixed=tuple(fixed)), [], seeds)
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
        spec = EnvSpec("Plugin", ROW.entry_point, kwargs=arguments)
        self._envs = PluginVectorEnv(
            spec, Settings(1, AutoresetMode.DISABLED, True, 1, 1, False), [{}]
        )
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
        tree = SpaceTree(self.observation_space)
        return tree.nest(
            leaf.item() if getattr(leaf, "ndim", None) == 1 else leaf[0]
            for leaf in tree.flatten(observations, "")
        )


def _single_info(info: Info) -> Info:
    return {key: values.item() for key, values in info.items() if f"_{key}" in info}
