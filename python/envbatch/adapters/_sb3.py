"""Stable-Baselines3's VecEnv."""

from typing import Any

import numpy as np
from gymnasium.vector import SyncVectorEnv
from stable_baselines3.common.vec_env import VecEnv

from envbatch._vector.contract import Envs, PoolVectorEnv
from envbatch.adapters._episodes import Episodes
from envbatch.wrappers._finals import split
from envbatch.wrappers._interfaces import as_list


class Sb3Envs(VecEnv):
    def __init__(self, envs: Envs) -> None:
        self._episodes, self.envs = Episodes(envs, "to_sb3"), envs
        self._pool: Any = envs.unwrapped
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata = envs.metadata

    def reset(self) -> Any:
        if any(options != self._options[0] for options in self._options):
            raise ValueError("to_sb3 gives every env the same reset options.")
        seeds = self._seeds if any(seed is not None for seed in self._seeds) else None
        observations, info = self._episodes.reset(seeds, self._options[0] or None)
        self.reset_infos = as_list(info, self.num_envs)
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = np.asarray(actions)

    def step_wait(self) -> Any:
        observations, rewards, terminated, truncated, info = self._episodes.step(self._actions)
        infos, ended = as_list(info, self.num_envs), terminated | truncated
        for each, is_cut in zip(infos, (truncated & ~terminated).tolist(), strict=True):
            each["TimeLimit.truncated"] = is_cut
        if len(rows := ended.nonzero()[0]):
            lasts = split(
                self.observation_space, self._episodes.tree.take(observations, rows), len(rows)
            )
            observations, info = self._episodes.restart(ended)
            firsts = as_list(info, self.num_envs)
            for row, last in zip(rows.tolist(), lasts, strict=True):
                infos[row]["terminal_observation"], self.reset_infos[row] = last, firsts[row]
        return observations, rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Any:
        return list(self.envs.render() or ())

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        chosen = self._get_indices(indices)
        if attr_name == "render_mode":
            return [self.envs.render_mode for _ in chosen]
        if isinstance(self._pool, SyncVectorEnv):
            return [self._pool.envs[env].get_wrapper_attr(attr_name) for env in chosen]
        values = self._pool.get_attr(attr_name)
        return [values[env] for env in chosen]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        chosen, values = set(self._get_indices(indices)), [value] * self.num_envs
        if len(chosen) < self.num_envs:
            old = self._pool.get_attr(attr_name)
            values = [value if env in chosen else each for env, each in enumerate(old)]
        self._pool.set_attr(attr_name, values)

    def env_method(
        self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any
    ) -> list[Any]:
        chosen = list(self._get_indices(indices))
        if isinstance(self._pool, PoolVectorEnv):
            return list(self._pool._call_some(chosen, method_name, args, kwargs))
        if chosen != list(range(self.num_envs)):
            raise ValueError(f"{self._pool} can call a method only on all its envs.")
        return list(self._pool.call(method_name, *args, **kwargs))

    def env_is_wrapped(self, wrapper_class: type[Any], indices: Any = None) -> list[bool]:
        """Always false: the single envs, if there are any, are out of reach."""
        return [False for _ in self._get_indices(indices)]
