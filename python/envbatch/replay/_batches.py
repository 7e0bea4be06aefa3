"""What a replay or a dataset gives. Observations and actions are nested as their spaces are."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Batch:
    """Transitions of up to `n_step` steps, with a row for each."""

    observation: Any
    action: Any
    reward: Any
    """The discounted sum over the steps used."""
    next_observation: Any
    terminated: Any
    discount: Any
    """0 after termination, and otherwise gamma to the number of steps used."""
    weight: Any
    """The importance weight, which is 1 without priorities."""
    index: Any
    """The first step's number, for `update` and `update_priorities`."""
    extras: dict[str, Any]
    returns: Any = None
    """If asked for, the discounted sum to the end of the episode."""


@dataclass(frozen=True, eq=False)
class Sequences:
    """Consecutive steps, in arrays of shape [sequence, time, ...]."""

    observation: Any
    action: Any
    reward: Any
    next_observation: Any
    is_first: Any
    is_last: Any
    is_terminal: Any
    weight: Any
    """One for each sequence."""
    index: Any
    extras: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Episode:
    """The steps that a store holds of one episode. It has one more observation than steps."""

    observations: Any
    actions: Any
    rewards: Any
    extras: dict[str, Any]
    has_start: bool
    """False if its first steps were overwritten or never stored."""
    terminated: bool
    truncated: bool
    """If neither is true, the episode had not finished."""

    def __len__(self) -> int:
        return len(self.rewards)
