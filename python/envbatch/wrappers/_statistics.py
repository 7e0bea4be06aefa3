"""Each episode's return, length and duration."""

import collections
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._vector.contract import Envs
from envbatch._vector.results import Info, StepResult
from envbatch._vector.selection import EnvIds
from envbatch.wrappers._base import Mask, Wrapper, everyone_or
from envbatch.wrappers._kernels import kernels


class RecordEpisodeStatistics(Wrapper):
    """When episodes end, `info[stats_key]` has their returns "r", lengths "l" and seconds "t"."""

    _SHARED = ("episode_count", "time_queue", "return_queue", "length_queue")

    def __init__(self, env: Envs, buffer_length: int = 100, stats_key: str = "episode") -> None:
        super().__init__(env)
        self._key, self._kernels = stats_key, kernels()
        self.episode_count = 0
        self.episode_start_times = np.full(self.num_envs, time.perf_counter())
        self.episode_returns = np.zeros(self.num_envs)
        self.episode_lengths = np.zeros(self.num_envs, np.int64)
        self.prev_dones = np.zeros(self.num_envs, bool)
        self.time_queue: collections.deque[Any] = collections.deque(maxlen=buffer_length)
        self.return_queue: collections.deque[Any] = collections.deque(maxlen=buffer_length)
        self.length_queue: collections.deque[Any] = collections.deque(maxlen=buffer_length)

    def _state(self) -> dict[str, NDArray[Any]]:
        # The start times are of this process's clock, and so stay.
        return {
            "is_filler": self._is_filler,
            "return": self.episode_returns,
            "length": self.episode_lengths,
        }

    def _on_reset(self, seed: Any, mask: Mask) -> None:
        envs = everyone_or(mask)
        self.episode_returns[envs] = self.episode_lengths[envs] = self.prev_dones[envs] = 0
        self.episode_start_times[envs] = time.perf_counter()

    def _after_step(self, result: StepResult, env_ids: EnvIds) -> StepResult:
        observations, rewards, terminated, truncated, info = result
        kept = self.episode_returns, self.episode_lengths, self.episode_start_times
        totals, fillers = kept, self._is_filler
        if env_ids is not None:
            totals = (kept[0][env_ids], kept[1][env_ids], kept[2][env_ids])
            fillers = fillers[env_ids]
        now, earned = time.perf_counter(), np.ascontiguousarray(rewards, np.float64)
        ended, count = self._kernels.tally(earned, terminated, truncated, fillers, now, *totals)
        envs = everyone_or(env_ids)
        self.prev_dones[envs] = ended
        self._is_filler[envs] = ended if self._resets_next_step else False
        if count:
            info = self._with_episodes(info, ended, totals[0], totals[1], now - totals[2])
            if self._resets_at_once:
                totals[0][ended], totals[1][ended], totals[2][ended] = 0, 0, now
        if env_ids is not None:
            for rows, values in zip(kept, totals, strict=True):
                rows[env_ids] = values
        return observations, rewards, terminated, truncated, info

    def _with_episodes(self, info: Info, ended: NDArray[np.bool_], *totals: NDArray[Any]) -> Info:
        if self._key in info or f"_{self._key}" in info:
            raise ValueError(f"The info has {self._key!r} already. Pass another stats_key.")
        returns, lengths, seconds = (np.where(ended, each, 0) for each in totals)
        episodes = {"r": returns, "l": lengths, "t": seconds.round(6)}
        (rows,) = ended.nonzero()
        self.episode_count += len(rows)
        last = rows[-(self.return_queue.maxlen or len(rows)) :]
        for queue, key in (
            (self.return_queue, "r"),
            (self.length_queue, "l"),
            (self.time_queue, "t"),
        ):
            queue.extend(episodes[key][last])
        return {**info, self._key: episodes, f"_{self._key}": ended}
