"""What the driver hands to its callbacks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]
# Gives some rows of the field with that name.
Take = Callable[[str, Any, Rows], Any]


@dataclass(kw_only=True, eq=False)
class Step:
    """A real transition of each of some envs. Every array has a row for each of them.

    Args:
        env_id: Which env each row is for.
        observation: What the policy saw.
        action: What it chose.
        reward: What the action earned.
        next_observation: What the action led to: at the end of an episode, its final observation.
        is_first: Whether this is the first step of an episode.
        is_last: Whether the episode terminated or was truncated.
        is_terminal: Whether it terminated.
        extras: The policy's other outputs, by name.
        info: The envs' info.

    Example:
        >>> import envbatch
        >>> driver = envbatch.Driver(envbatch.make_vec("CartPole-v1", 2), seed=0)
        >>> _ = driver.on_step(lambda step: print(step.env_id, step.is_first))
        >>> driver.run(lambda observations: [0, 1], steps=2)
        [0 1] [ True  True]
    """

    env_id: NDArray[np.int64]
    observation: Any
    action: Any
    reward: NDArray[np.float64]
    next_observation: Any
    is_first: NDArray[np.bool_]
    is_last: NDArray[np.bool_]
    is_terminal: NDArray[np.bool_]
    extras: dict[str, NDArray[Any]] = field(default_factory=dict)
    info: dict[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.__dict__.get("_size") or len(self.env_id)

    def _without(self, is_autoreset: NDArray[np.bool_], size: int, take: Take) -> "Step":
        """Picking out the real rows takes longer than stepping, so it waits until they are read."""
        step = object.__new__(Step)
        step.__dict__ = {
            "_whole": self,
            "_is_autoreset": is_autoreset,
            "_size": size,
            "_take": take,
        }
        return step

    def _with_autoresets(self) -> tuple["Step", NDArray[np.bool_] | None]:
        """The envs' whole batch and its autoreset rows, unless a callback may have changed it."""
        attributes = self.__dict__
        if len(attributes) == 4:
            return attributes["_whole"], attributes["_is_autoreset"]
        return self, None

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name not in self.__dataclass_fields__:
                raise AttributeError(f"A Step has no {name!r}.")
            value = self._take(
                name, getattr(self._whole, name), np.flatnonzero(~self._is_autoreset)
            )
            setattr(self, name, value)
            return value
