"""Steps a list of envs, and keeps each one's latest results.

The engine's `Group` runs those that are lifted, and calls the methods here for all the rest.
"""

import copy
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import concatenate, create_empty_array

from envbatch import _core
from envbatch._backends.remote.observations import write_observation
from envbatch._single.env_link import action_layout
from envbatch._single.lifting import lift
from envbatch._single.link import Options, link_of
from envbatch._support import hardware
from envbatch._vector import infos
from envbatch._vector.errors import Wording
from envbatch._vector.results import Info, StepResult
from envbatch._vector.space_tree import holds_arrays

Env = gymnasium.Env[Any, Any]
# The last observation and info of each row whose env was reset in the same step.
Finals = dict[int, tuple[Any, Info]] | None


class Player:
    def __init__(
        self,
        envs: list[Env],
        spaces: tuple[gymnasium.Space[Any], gymnasium.Space[Any]],
        mode: AutoresetMode,
        options: Options,
        threads: int | None = None,
        copies: bool = True,
    ) -> None:
        """`spaces` are those of one env's observations and actions."""
        self._arguments = spaces, mode, options, threads, copies
        # Its owner keeps this up to date, as scripts replace the list and its entries.
        self.envs = envs
        self._space, self._mode, self._options, size = spaces[0], mode, options, len(envs)
        self.everyone = list(range(size))
        self.threads = threads or hardware.usable_cpus()
        # An error in the middle of a step has left the envs out of step with each other.
        self.is_spoilt = False
        self._is_array = holds_arrays(self._space)
        self.observations: Any = [None] * size
        if self._is_array:
            self.observations = create_empty_array(self._space, size, np.zeros)
        self.rewards = np.zeros(size)
        self.terminated, self.truncated, self.has_ended = np.zeros((3, size), bool)
        self.group = _core.Group(
            self,
            self.observations if self._is_array else None,
            (self.rewards, self.terminated, self.truncated, self.has_ended),
            mode.value,
            *action_layout(spaces[1]),
            self.threads,
            copies,
        )

    def reset(self, env: int, **start: Any) -> Info:
        observation, info = self.envs[env].reset(**start)
        self.store(env, observation)
        self.rewards[env] = self.terminated[env] = self.truncated[env] = self.has_ended[env] = 0
        return info

    def step_all(self, actions: Any) -> StepResult:
        """Takes a sequence with each env's action."""
        info = self.batch(*self.group.step_some(self.envs, self.everyone, actions))
        outcomes = self.rewards.copy(), self.terminated.copy(), self.truncated.copy()
        return self.observations_of(self.everyone), *outcomes, info

    def observations_of(self, envs: Sequence[int]) -> Any:
        if self._is_array:
            return self.observations.take(envs, axis=0)
        each = [self.observations[env] for env in envs]
        empty: Any = create_empty_array(self._space, len(envs), np.zeros)
        return concatenate(self._space, each, empty)

    def observation_of(self, env: int) -> Any:
        return copy.deepcopy(self.observations[env])

    def __getstate__(self) -> tuple[Any, ...]:
        return self.envs, self._arguments, self.observations, self.has_ended

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        Player.__init__(self, state[0], *state[1])
        self.observations[:], self.has_ended[:] = state[2:]

    # The group calls the rest.

    def slot_of(self, env: Env) -> _core.Slot | None:
        link = link_of(lift(env, self._options))
        return link.slot if link else None

    def step(self, env: int, action: Any) -> tuple[Info, tuple[Any, Info] | None]:
        if self.has_ended[env]:
            return self.reset(env), None
        observation, self.rewards[env], terminated, truncated, info = self.envs[env].step(action)
        self.terminated[env], self.truncated[env] = terminated, truncated
        if terminated or truncated:
            if self._mode is AutoresetMode.SAME_STEP:
                # The env may use the same arrays for its reset.
                final = copy.deepcopy(observation), _with_own_arrays(info)
                return self.restart(env), final
            self.has_ended[env] = True
        self.store(env, observation)
        return info, None

    def restart(self, env: int) -> Info:
        observation, info = self.envs[env].reset()
        self.store(env, observation)
        return info

    def store(self, env: int, observation: Any) -> None:
        if not self._is_array or not self._options.checks_actions:
            self.observations[env] = observation
            return
        try:
            write_observation(self.observations, env, observation, "")
        except ValueError as error:
            raise Wording("env", range(env, env + 1), "In ", f", {error}").on(error) from None

    def batch(self, each: list[Info], finals: Finals = None) -> Info:
        for row, (observation, info) in (finals or {}).items():
            each[row] = {"final_obs": observation, "final_info": info, **each[row]}
        return infos.batch_all(each)

    def forget(self) -> None:
        self.is_spoilt = True


def _with_own_arrays(value: Any) -> Any:
    """An info may also hold objects that cannot be copied, such as a simulator's handle."""
    if isinstance(value, dict):
        value = copy.copy(value)
        value.update({key: _with_own_arrays(each) for key, each in value.items()})
    elif type(value) in (list, tuple):
        return type(value)(map(_with_own_arrays, value))
    return value.copy() if isinstance(value, np.ndarray) else value
