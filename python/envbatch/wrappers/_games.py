"""Envs that are games, whose score and end can differ from an episode's return and end."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium.vector import VectorRewardWrapper, VectorWrapper
from gymnasium.wrappers.vector import NormalizeReward
from numpy.typing import NDArray

from envbatch._vector.contract import Envs
from envbatch._vector.scores import Scoring
from envbatch._vector.selection import EnvIds


def layers_of(envs: Envs) -> Iterator[Any]:
    """Its vector wrappers, from the outside in."""
    while isinstance(envs, VectorWrapper):
        yield envs
        envs = envs.env


def hides_game_scores(envs: Envs) -> bool:
    """Whether these are games, and an episode's rewards do not add up to a game's score."""
    if (scoring := _scoring_of(envs)) is None:
        return False
    return scoring.hides_score or any(
        isinstance(layer, VectorRewardWrapper | NormalizeReward)
        or getattr(layer, "_changes_rewards", False)
        for layer in layers_of(envs)
    )


class Endings:
    """Tells which rows of a step's result have come to an end that a reset follows."""

    def __init__(self, envs: Envs) -> None:
        scoring = _scoring_of(envs)
        self._pool: Any = envs.unwrapped
        self.can_go_on = scoring is not None and scoring.ends_without_reset

    def of(self, result: Any, env_ids: EnvIds) -> NDArray[np.bool_]:
        ended: NDArray[np.bool_] = result[2] | result[3]
        if self.can_go_on and len(rows := ended.nonzero()[0]):
            ended[rows] = self.of_games(result, rows, env_ids)[1]
        return ended

    def of_games(self, result: Any, rows: NDArray[np.intp], env_ids: EnvIds) -> tuple[Any, Any]:
        """For some rows whose episodes ended: the games' scores, and whether they are over."""
        scores, is_over = self._pool._scores(rows if env_ids is None else env_ids[rows])
        # The game knows nothing of a wrapper's time limit.
        return scores, is_over | result[3][rows]


def _scoring_of(envs: Envs) -> Scoring | None:
    return getattr(envs.unwrapped, "_scoring", None)
