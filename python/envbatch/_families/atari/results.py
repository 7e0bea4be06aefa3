"""Where ale-py's envs take seeds and lay out results unlike Gymnasium's other envs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._backends.native.layout import Columns, FixedInfo, ResultLayout
from envbatch._support.inputs import without_tensors
from envbatch._vector.results import Info, StepResult
from envbatch._vector.scores import Scoreboard
from envbatch._vector.seeds import Seeds, seeds_of

_NO_SEED = -1
_SCORE_KEYS = ("score", "game_over")


class AtariLayout(ResultLayout):
    """The engine always reports scores. They go to a scoreboard, and to the info if asked for."""

    def __init__(self, info_keys: Sequence[str], num_envs: int, shows_scores: bool) -> None:
        super().__init__(1, info_keys, num_envs)
        self.scoreboard = Scoreboard(num_envs)
        self._score_columns = [index for key, _, index in self._infos if key in _SCORE_KEYS]
        if not shows_scores:
            self._infos = [each for each in self._infos if each[0] not in _SCORE_KEYS]

    def of_step(self, columns: Columns) -> StepResult:
        self._unposted = [columns[index] for index in self._score_columns]
        if len(columns) > self._first_final and (ended := columns[1] | columns[2]).any():
            finals = columns[:3] + columns[self._first_final :]
            self._unposted = [
                np.where(ended, finals[index], columns[index]) for index in self._score_columns
            ]
        return self._laid_out(columns)

    def post_scores(self, envs: Any) -> None:
        """Says which envs the last step's rows were for."""
        self.scoreboard.note(envs, *self._unposted)
        self._unposted = []

    def _laid_out(self, columns: Columns) -> StepResult:
        return super().of_step(columns)


class AleLayout(AtariLayout):
    """That of ale-py's vector env: int32 rewards, env ids, no masks and a dense `final_obs`."""

    def _laid_out(self, columns: Columns) -> StepResult:
        rewards, terminated, truncated, observations = columns[:4]
        info = self._plain_info(columns)
        if len(columns) > self._first_final and (ended := terminated | truncated).any():
            # The engine writes only the rows that ended.
            for final, current in zip(columns[self._first_final :], columns[3:], strict=False):
                final[~ended] = current[~ended]
            info["final_obs"] = columns[self._first_final]
            if "score" in info:
                info["final_info"] = self._plain_info(columns[:3] + columns[self._first_final :])
        return observations, rewards.astype(np.int32), terminated, truncated, info

    def of_reset(self, columns: Columns, mask: NDArray[np.bool_] | None) -> tuple[Any, Info]:
        return columns[3], self._plain_info(columns)

    def fixed(self, columns: tuple[Any, ...], arrays: Any) -> tuple[Any, FixedInfo]:
        observations, info = super().fixed(columns, arrays)
        env_ids = arrays.arange(len(observations), dtype=np.int32)
        return observations, {("env_id",): (env_ids, True), **info}

    def _plain_info(self, columns: Columns) -> Info:
        info = {key: columns[index] for key, _, index in self._infos}
        return {"env_id": np.arange(len(columns[0]), dtype=np.int32), **info}


def ale_seeds(seed: Any, num_envs: int, mask: NDArray[np.bool_] | None) -> Seeds | None:
    """ale-py's vector env counts only the envs that it resets, and takes -1 for no seed."""
    seed = without_tensors(seed)
    if isinstance(seed, list | tuple | range) or np.ndim(seed) > 0:
        seed = [None if np.array_equal(each, _NO_SEED) else each for each in seed]
        if len(seed) == num_envs:
            return seeds_of(seed, num_envs, mask)
    if mask is None:
        return seeds_of(seed, num_envs)
    if (seeds := seeds_of(seed, int(mask.sum()))) is None:
        return None
    remaining = iter(seeds)
    return [next(remaining) if chosen else None for chosen in mask]


def seeds_info(seeds: Seeds | None) -> Info:
    """The two words that ale-py's plain env reports after a seeded reset."""
    is_seeded = np.array([seed is not None for seed in seeds or ()], bool)
    if seeds is None or not is_seeded.any():
        return {}
    words = np.empty(len(seeds), object)
    for env in is_seeded.nonzero()[0].tolist():
        words[env] = tuple(np.random.SeedSequence(seeds[env]).generate_state(2))
    return {"seeds": words, "_seeds": is_seeded}
