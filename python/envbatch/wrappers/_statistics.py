"""Each episode's return, length and duration."""

import collections
import time
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from envbatch._support.inputs import true_or_false
from envbatch._vector.contract import Envs, Seed
from envbatch._vector.games import game_results
from envbatch._vector.results import Info, StepResult
from envbatch._vector.selection import EnvIds
from envbatch.wrappers._base import Mask, Wrapper, everyone_or
from envbatch.wrappers._kernels import kernels
from envbatch.wrappers._layers import hides_game_scores


class RecordEpisodeStatistics(Wrapper):
    """When episodes end, `info[stats_key]` has their returns "r", lengths "l" and seconds "t".

    `return_queue`, `length_queue` and `time_queue` hold those of the latest episodes.

    Args:
        env: The vector env to wrap.
        buffer_length: How many episodes the queues hold.
        stats_key: The key in the info.
        whole_games: For Atari, report each game's own score and its length over all its lives,
            however its rewards were clipped or scaled. If false, add up each episode's rewards as
            they arrive.

    Example:
        >>> from envbatch import make_vec, wrappers
        >>> envs = wrappers.RecordEpisodeStatistics(make_vec("CartPole-v1", 2, max_episode_steps=2))
        >>> _ = envs.reset(seed=0), envs.step([0, 1])
        >>> envs.step([0, 1])[4]["episode"]["r"].tolist()
        [2.0, 2.0]
    """

    _SHARED = ("episode_count", "time_queue", "return_queue", "length_queue")

    def __init__(
        self,
        env: Envs,
        buffer_length: int = 100,
        stats_key: str = "episode",
        *,
        whole_games: bool = True,
    ) -> None:
        super().__init__(env)
        self._counts_games = true_or_false("whole_games", whole_games) and hides_game_scores(env)
        # After each episode. That starts a new game, whatever lives remain.
        self._caller_resets = self.autoreset_mode is AutoresetMode.DISABLED
        self._key, self._kernels = stats_key, kernels()
        self.episode_count = 0
        self.episode_start_times = np.full(self.num_envs, time.perf_counter())
        self.episode_returns = np.zeros(self.num_envs)
        self.episode_lengths = np.zeros(self.num_envs, np.int64)
        self.prev_dones = np.zeros(self.num_envs, bool)
        self.time_queue: collections.deque[Any] = collections.deque(maxlen=buffer_length)
        self.return_queue: collections.deque[Any] = collections.deque(maxlen=buffer_length)
        self.length_queue: collections.deque[Any] = collections.deque(maxlen=buffer_length)

    def reset(self, seed: Seed = None, options: Mapping[str, Any] | None = None) -> Any:
        """Reset the envs. As in Gymnasium's wrapper, the arguments may go by position."""
        return super().reset(seed=seed, options=options)

    def _state(self) -> dict[str, NDArray[Any]]:
        # The start times are of this process's clock, and so stay.
        return {
            **self._autoreset_state(),
            "return": self.episode_returns,
            "length": self.episode_lengths,
        }

    def _on_reset(self, seed: Any, mask: Mask) -> None:
        envs = everyone_or(mask)
        self.episode_returns[envs] = self.episode_lengths[envs] = self.prev_dones[envs] = 0
        self.episode_start_times[envs] = time.perf_counter()

    def _after_step(self, result: StepResult, env_ids: EnvIds) -> StepResult:
        if self._counts_games:
            return self._after_game_step(result, env_ids)
        observations, rewards, terminated, truncated, info = result
        kept = self.episode_returns, self.episode_lengths, self.episode_start_times
        totals, skipped = kept, self._autoresets.is_due
        if env_ids is not None:
            totals = (kept[0][env_ids], kept[1][env_ids], kept[2][env_ids])
            skipped = skipped[env_ids]
        now, earned = time.perf_counter(), np.ascontiguousarray(rewards, np.float64)
        ended, count = self._kernels.tally(earned, terminated, truncated, skipped, now, *totals)
        self._autoresets.note_ended(ended, truncated, env_ids)
        self.prev_dones[everyone_or(env_ids)] = ended
        if count:
            info = self._with_episodes(info, ended, totals[0], totals[1], now - totals[2])
            if self._resets_at_once or self._autoresets.endings.can_go_on:
                totals[0][ended], totals[1][ended], totals[2][ended] = 0, 0, now
        if env_ids is not None:
            for rows, values in zip(kept, totals, strict=True):
                rows[env_ids] = values
        return observations, rewards, terminated, truncated, info

    def _after_game_step(self, result: StepResult, env_ids: EnvIds) -> StepResult:
        envs = np.arange(self.num_envs) if env_ids is None else env_ids
        info, now, restarts = result[4], time.perf_counter(), self._ended(result, env_ids)
        self.episode_lengths[envs] += ~self._autoreset_steps(result, env_ids)
        self.episode_returns[envs] += result[1]
        self.prev_dones[envs] = result[2] | result[3]
        if len(rows := restarts.nonzero()[0]) == 0:
            return result
        scores, is_over = np.full(len(envs), np.nan), restarts.copy()
        scores[rows], is_over[rows] = game_results(self, envs[rows], result[3][rows])
        if self._caller_resets:
            is_over = restarts
        # A game that was lost with its Ray actor has no score.
        if (reported := is_over & ~np.isnan(scores)).any():
            seconds = now - self.episode_start_times[envs]
            info = self._with_episodes(info, reported, scores, self.episode_lengths[envs], seconds)
        over = envs[is_over]
        self.episode_returns[over] = self.episode_lengths[over] = 0
        self.episode_start_times[over] = now
        return *result[:4], info

    def _with_episodes(self, info: Info, ended: NDArray[np.bool_], *totals: NDArray[Any]) -> Info:
        if self._key in info or f"_{self._key}" in info:
            raise ValueError(
                f"The info has {self._key!r} already, from the envs or another wrapper. Pass "
                "RecordEpisodeStatistics another stats_key."
            )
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
