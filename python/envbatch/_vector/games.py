"""Envs that are games, whose score and end can differ from an episode's return and end."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._vector.selection import EnvIds
from envbatch._vector.traits import traits_of

Flags = NDArray[np.bool_]


def keeps_scores(envs: Any) -> bool:
    return traits_of(envs).scoring is not None


def game_results(envs: Any, env_ids: NDArray[Any], truncated: Flags) -> tuple[Any, Any]:
    """For envs whose last steps ended episodes: their games' scores, and which games are over."""
    scores, is_over = envs.unwrapped._scores(env_ids)
    # A wrapper's time limit ends a game too, which the game does not know.
    return scores, is_over | truncated


def finished_scores(
    envs: Any, env_ids: NDArray[Any], terminated: Flags, ended: Flags
) -> list[float]:
    """Of the games that these envs' last steps have ended. A lost life ends none."""
    if not ended.any():
        return []
    scores, is_over = game_results(envs, env_ids[ended], ~terminated[ended])
    # A game that was lost with its Ray actor has no score.
    return scores[is_over & ~np.isnan(scores)].tolist()  # type: ignore[no-any-return]


class Endings:
    """Tells which rows of a step have come to an end that a reset follows."""

    def __init__(self, envs: Any) -> None:
        scoring = traits_of(envs).scoring
        self._envs = envs
        # Whether some of their episodes terminate in the middle of a game that simply goes on.
        self.can_go_on = scoring is not None and scoring.ends_without_reset

    def of(self, terminated: Flags, truncated: Flags, env_ids: EnvIds = None) -> Flags:
        ended = np.logical_or(terminated, truncated)
        if self.can_go_on and len(rows := ended.nonzero()[0]):
            ids = rows if env_ids is None else env_ids[rows]
            ended[rows] = game_results(self._envs, ids, truncated[rows])[1]
        return ended
