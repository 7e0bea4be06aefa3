"""What a stack of vector wrappers, ours or Gymnasium's, does as a whole."""

from collections.abc import Iterator
from typing import Any

from gymnasium.vector import VectorRewardWrapper, VectorWrapper
from gymnasium.wrappers.vector import NormalizeReward

from envbatch._vector.contract import Envs
from envbatch._vector.traits import traits_of


def layers_of(envs: Envs) -> Iterator[Any]:
    """Its vector wrappers, from the outside in."""
    while isinstance(envs, VectorWrapper):
        yield envs
        envs = envs.env


def hides_game_scores(envs: Envs) -> bool:
    """Whether these are games, and an episode's rewards do not add up to a game's score."""
    if (scoring := traits_of(envs).scoring) is None:
        return False
    return scoring.hides_score or any(
        isinstance(layer, VectorRewardWrapper | NormalizeReward)
        or getattr(layer, "_changes_rewards", False)
        for layer in layers_of(envs)
    )
