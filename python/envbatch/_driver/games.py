"""The scores of whole games, for envs whose rewards are clipped or whose episodes are lives."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._vector.traits import traits_of


def keeps_scores(envs: Any) -> bool:
    return traits_of(envs).scoring is not None


def finished_scores(
    envs: Any, env_ids: NDArray[Any], terminated: NDArray[np.bool_], ended: NDArray[np.bool_]
) -> list[float]:
    """Of the games that these envs' last steps have ended. A lost life ends none."""
    if not ended.any():
        return []
    scores, is_over = envs.unwrapped._scores(env_ids[ended])
    # A wrapper's time limit ends a game too, which the game does not know.
    return scores[is_over | ~terminated[ended]].tolist()  # type: ignore[no-any-return]
