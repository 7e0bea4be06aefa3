"""Stable-Baselines3's `DummyVecEnv`, with its envs lifted."""

import copy
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import DummyVecEnv

from envbatch._backends.local.player import Env, Player
from envbatch._backends.remote.functions import checked_functions
from envbatch._make.from_functions import checked_threads, lifted_functions
from envbatch._single import journal
from envbatch._single.account import account_of, explanation
from envbatch._single.link import Options, link_of
from envbatch._support.inputs import true_or_false
from envbatch._vector.actions import ActionFormat
from envbatch._vector.space_tree import holds_arrays

# Taken now, since `install` replaces it.
_DUMMY_INIT = getattr(DummyVecEnv.__init__, "__wrapped__", DummyVecEnv.__init__)


class SB3VecEnv(DummyVecEnv):
    """Stable-Baselines3's `DummyVecEnv`, with as much of each env as possible in native code.

    Pass it as `vec_env_cls=` to `make_vec_env` or `make_atari_env`. Envs that are native, with all
    their wrappers, run on the thread pool. The others run as Python, in the calling thread.

    Args:
        env_fns: A function for each env that makes it.
        exact: If false, classic control uses faster maths, and in time drifts from Gymnasium.
        num_threads: The most threads to step on. The default is the CPUs this process may use.

    Example:
        >>> from envbatch.adapters import SB3VecEnv
        >>> from stable_baselines3.common.env_util import make_vec_env
        >>> print(make_vec_env("CartPole-v1", 4, vec_env_cls=SB3VecEnv).explain())
        Envs 0 to 3: CartPole-v1, in this process
          native: CartPoleEnv, TimeLimit, Monitor
    """

    def __init__(
        self,
        env_fns: Iterable[Callable[[], Env]],
        *,
        exact: bool = True,
        num_threads: int | None = None,
    ) -> None:
        options = Options(true_or_false("exact", exact))
        threads = checked_threads(num_threads)
        self._start(lifted_functions(checked_functions(env_fns), options), options, threads)

    def _start(self, env_fns: list[Any], options: Options, threads: int | None = None) -> None:
        _DUMMY_INIT(self, env_fns)
        spaces = self.observation_space, self.action_space
        self._player = Player(self.envs, spaces, AutoresetMode.SAME_STEP, options, threads)
        self._format = None
        if options.checks_actions and holds_arrays(self.action_space):
            self._format = ActionFormat("the action space", self.action_space, self.num_envs)
        self._is_array = holds_arrays(self.observation_space)
        journal.note_envs(self, self.envs, "in a batch")

    def explain(self) -> str:
        """Says which parts of each env are native, and why the others are not."""
        return explanation([account_of(env) for env in self.envs], "in this process")

    def step_async(self, actions: Any) -> None:
        if self._format is not None:
            actions = self._format.checked_in_own_precision(actions, None)
        self.actions = actions

    def step_wait(self) -> Any:
        player = self._player
        player.envs = self.envs
        infos, finals = player.group.step_some(self.envs, player.everyone, self.actions)
        are_cut = (player.truncated & ~player.terminated).tolist()
        for index, (env, is_cut) in enumerate(zip(self.envs, are_cut, strict=True)):
            if finals and index in finals:
                self.reset_infos[index] = infos[index]
                observation, infos[index] = finals[index]
                infos[index]["TimeLimit.truncated"] = is_cut
                infos[index]["terminal_observation"] = observation
            else:
                infos[index]["TimeLimit.truncated"] = is_cut
                if link_of(env) is None:  # and so it may change the dictionary later
                    infos[index] = copy.deepcopy(infos[index])
        self.buf_rews, self.buf_dones = self._rewards(), player.terminated | player.truncated
        self.buf_infos = infos
        return self._observations(), self.buf_rews, self.buf_dones, infos

    def _rewards(self) -> Any:
        return self._player.rewards.astype(np.float32)

    def _observations(self) -> Any:
        if self._is_array:
            self.buf_obs[self.keys[0]] = self._player.observations
            return self._player.observations.copy()
        for index, observation in enumerate(self._player.observations):
            self._save_obs(index, observation)
        return self._obs_from_buf()
