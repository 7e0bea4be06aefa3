"""Code that visits an actor, and steps its envs there many times for one message.

It answers in pieces of about a second. So a timeout still bounds a step, and little work is left
running after Ctrl-C or is lost with an actor.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from envbatch._backends.remote.failure import Failure
from envbatch._vector.contract import PoolVectorEnv
from envbatch._vector.results import Info, StepResult

PIECE_SECONDS = 1.0


class Piece(NamedTuple):
    # Ray carries these without pickling them, and they arrive read-only.
    arrays: Any
    record: Any
    is_last: bool
    failure: Failure | None
    # Whether the failure has left the envs in need of a reset.
    is_in_doubt: bool


class Moves(Protocol):
    """The pool's own methods would not end the episodes of an actor that was lost."""

    def step(self, actions: Any) -> StepResult: ...

    def reset(self, *, options: Info) -> tuple[Any, Info]: ...


class Guest(Protocol):
    """The part on the actor."""

    def play(self, seconds: float) -> Piece: ...


Invitation = Callable[[PoolVectorEnv, Moves], Guest]


class Visit(Protocol):
    """The part in the calling process."""

    def invitation(self) -> Invitation:
        """Makes a guest that goes on from the last piece."""

    def take(self, piece: Piece) -> tuple[Any, NDArray[np.bool_]] | None:
        """If the envs have moved: their observations, and which of them wait for a reset."""
