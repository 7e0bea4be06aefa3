"""A time limit on any vector env."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._support.inputs import whole_number
from envbatch._vector import errors
from envbatch._vector.contract import Envs, Seed
from envbatch.wrappers._base import Mask, everyone_or, has_whole_contract, require_masked_reset
from envbatch.wrappers._finals import write_finals
from envbatch.wrappers._info_rows import InfoRows, with_info_rows
from envbatch.wrappers._stepper import Stepper
from envbatch.wrappers._table import Ids


class TimeLimit(Stepper):
    """Truncates episodes after `max_episode_steps`. `make_vec`'s own argument is much faster.

    Args:
        env: The vector env to wrap.
        max_episode_steps: The most steps that an episode has.

    Example:
        >>> from envbatch import make_vec, wrappers
        >>> envs = wrappers.TimeLimit(make_vec("CartPole-v1", 2), 2)
        >>> _ = envs.reset(seed=0)
        >>> [envs.step([0, 1])[3].tolist() for _ in range(2)]
        [[False, False], [True, True]]
    """

    def __init__(self, env: Envs, max_episode_steps: int) -> None:
        super().__init__(env)
        require_masked_reset(env, "TimeLimit")
        self.max_episode_steps = whole_number("max_episode_steps", max_episode_steps, 1)
        self._steps = np.zeros(self.num_envs, np.int64)
        # Ended by this limit alone, so that the inner env knows nothing of it.
        self._is_cut = np.zeros(self.num_envs, bool)
        self._awaits_reset = np.zeros(self.num_envs, bool)

    def _state(self) -> dict[str, NDArray[Any]]:
        return {**self._autoreset_state(), "steps": self._steps, "is_cut": self._is_cut}

    def _on_reset(self, seed: Seed, mask: Mask) -> None:
        self._steps[everyone_or(mask)] = self._is_cut[everyone_or(mask)] = 0

    def _forget_work(self) -> None:
        super()._forget_work()
        self._awaits_reset[:] = False

    def _begin(self, envs: Ids) -> None:
        cut = envs[self._is_cut[envs]]
        if len(cut) and not self._resets_next_step:
            raise errors.has_ended(int(cut[0]))
        # Other envs than ours can only step all at once, and the cut ones' steps are thrown away.
        self._launch(envs[~self._is_cut[envs]] if has_whole_contract(self) else envs)
        self._awaits_reset[cut] = True

    def _arrive(self, envs: Ids, result: Any, info: InfoRows) -> None:
        ended, was_cut = self._ended(result, envs), self._is_cut[envs]
        steps = np.where(self._autoreset_steps(result, envs), 0, self._steps[envs] + 1)
        is_late = steps >= self.max_episode_steps
        self._table.put(envs, (*result[:3], result[3] | is_late))
        self._infos.put(envs, info)
        self._steps[envs] = steps * ~ended
        self._is_cut[envs] = was_cut | is_late & ~ended
        if self._resets_at_once:
            self._awaits_reset[envs] = was_cut = self._is_cut[envs]
        self._ready.extend(envs[~was_cut].tolist())

    def _is_unsettled(self) -> bool:
        return bool(self._awaits_reset.any())

    def _settle(self) -> None:
        table, (envs,) = self._table, self._awaits_reset.nonzero()
        last_info, size = self._infos.pop(envs), len(envs)
        finals = InfoRows(size, {})
        if self._resets_at_once:
            space, lasts = self.single_observation_space, table.observations(envs)
            finals = InfoRows(size, write_finals(space, {}, np.arange(size), lasts, size))
            finals = finals.joined(last_info.under("final_info"))
        else:
            table.rewards[envs] = table.terminated[envs] = table.truncated[envs] = 0
        options = {"reset_mask": self._awaits_reset.copy()}
        (observations, _), info = with_info_rows(self.env.reset, options=options)
        table.put_observations(envs, observations, envs)
        self._infos.put(envs, info.take(envs).joined(finals))
        self._steps[envs] = 0
        self._autoresets.note_reset(self._awaits_reset)
        self._is_cut[envs] = self._awaits_reset[envs] = False
        self._ready.extend(envs.tolist())
