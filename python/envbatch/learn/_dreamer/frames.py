"""The replay's steps as the world model reads them, and its states as the replay stores them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from envbatch.learn._dreamer.sizes import VARIABLES
from envbatch.replay import Sequences

RECURRENT, STOCHASTIC = "recurrent_state", "stochastic_state"


class Frames(NamedTuple):
    """Observations over [time, batch], each with the action and the reward that led to it.

    An episode's first and final observations are both frames, so it has one more than steps.
    """

    observations: list[Any]
    actions: Any
    rewards: Any
    is_first: Any
    is_last: Any
    is_terminal: Any
    # [batch, ...], as stored with the observation before the first frame.
    recurrent: Any
    stochastic: Any


def frames_of(
    steps: Sequences, flatten: Callable[[Any, str], list[Any]]
) -> tuple[Frames, NDArray[np.int64]]:
    """As many frames as steps. Also the step that was taken from each, or -1 if none was."""
    count, length = steps.reward.shape
    # Every step has a frame for what it led to, and an episode's first also for what it saw.
    exists = np.stack([steps.is_first, np.ones_like(steps.is_first)], -1).reshape(count, -1)
    times, is_outcome = np.divmod(np.argsort(~exists, axis=1, kind="stable")[:, :length].T, 2)
    at, is_first = (np.arange(count), times), is_outcome == 0

    observations = []
    for seen, reached in zip(
        flatten(steps.observation, ""), flatten(steps.next_observation, ""), strict=True
    ):
        observations.append(leaf := reached[at])
        leaf[is_first] = seen[is_first.nonzero()[1], times[is_first]]
    following = times + is_outcome
    # An episode that was abandoned has no last step, and is followed by a first one.
    goes_on = np.pad(~steps.is_first, ((0, 0), (0, 1)))[at[0], following] | is_first
    is_last = ~is_first & (steps.is_last[at] | (~goes_on & (following < length)))
    frames = Frames(
        observations,
        steps.action[at],
        np.where(is_first, np.float32(0), steps.reward[at]),
        is_first,
        is_last,
        steps.is_terminal[at] & ~is_first,
        steps.extras[RECURRENT][:, 0].copy(),
        steps.extras[STOCHASTIC][:, 0].copy(),
    )
    return frames, np.where(goes_on, steps.index[at[0], np.minimum(following, length - 1)], -1)


def as_extras(features: NDArray[np.float32], recurrent_size: int) -> dict[str, NDArray[Any]]:
    """Half precision is enough for values from -1 to 1, and a byte for a class."""
    one_hot = features[:, recurrent_size:].reshape(len(features), -1, VARIABLES)
    return {
        RECURRENT: features[:, :recurrent_size].astype(np.float16),
        STOCHASTIC: one_hot.argmax(1).astype(np.uint8),
    }
