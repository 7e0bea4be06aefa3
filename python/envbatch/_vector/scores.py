"""Games that keep a score of their own, apart from the rewards and episodes that an agent sees."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Scoring(NamedTuple):
    """How the episodes of a batch of games differ from the games."""

    # Whether an episode's rewards add up to something other than the score of a whole game.
    hides_score: bool
    # Whether an episode can terminate with no reset to follow, as the game goes on.
    ends_without_reset: bool


class Scoreboard:
    """Each game as its env's last step left it, which a reset since has not changed."""

    def __init__(self, num_envs: int) -> None:
        # A score is unknown until its env has stepped.
        self._scores, self._is_over = np.full(num_envs, np.nan), np.ones(num_envs, bool)

    def note(self, envs: Any, scores: NDArray[Any], is_over: NDArray[np.bool_]) -> None:
        self._scores[envs], self._is_over[envs] = scores, is_over

    def read(self, env_ids: Any) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        return self._scores[env_ids], self._is_over[env_ids]
