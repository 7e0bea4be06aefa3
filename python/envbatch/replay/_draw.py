"""One request for windows of steps, as selectors see it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from envbatch import _core

Rows = NDArray[np.int64]

# What an episode's end does to a window, and whether it can be drawn. windows.hpp has the same.
SHORTENS, CROSSED, REFUSED = range(3)
NEVER, LATER, READY = range(3)


class TooFewStepsError(RuntimeError, ValueError):
    """The replay or dataset does not yet hold what was asked for. Nothing has changed.

    Example:
        >>> import envbatch
        >>> from envbatch.replay import Replay, TooFewStepsError
        >>> try:
        ...     Replay(envbatch.make_vec("CartPole-v1"), 100).sample(8)
        ... except TooFewStepsError as error:
        ...     print(error)
        There is nothing to sample: the store is empty.
    """


@dataclass
class Draw:
    store: _core.Store
    generator: np.random.Generator
    length: int
    boundary: int
    # Given if the episode must have finished.
    gamma: float | None = None

    def readiness(self, starts: Rows) -> NDArray[np.uint8]:
        return self.store.readiness(starts, self.length, self.boundary, self.gamma)

    def nothing_to_draw(self) -> TooFewStepsError:
        if not self.store.held:
            return TooFewStepsError("There is nothing to sample: the store is empty.")
        wanted = f"{self.length:,} consecutive steps" + " of one episode" * (
            self.boundary == REFUSED
        )
        return TooFewStepsError(
            f"The store holds {self.store.held:,} steps, but the selector can draw no "
            f"{wanted if self.gamma is None else 'finished episode'} from them yet."
        )
