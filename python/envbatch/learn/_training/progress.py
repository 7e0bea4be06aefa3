"""What is measured while an agent trains."""

import collections
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

PHASES = ("env", "policy", "copy", "update")
_RECENT_EPISODES = 100


class DivergedError(FloatingPointError):
    """A loss or a weight is no longer finite. Any checkpoint is from before that.

    Example:
        >>> import envbatch
        >>> from envbatch.learn import PPO, DivergedError
        >>> envs = envbatch.make_vec("CartPole-v1", 2)
        >>> envs = envbatch.wrappers.TransformReward(envs, lambda rewards: rewards * float("nan"))
        >>> try:
        ...     PPO().fit_online(envs, 64)
        ... except DivergedError:
        ...     print("diverged")
        diverged
    """


@dataclass(frozen=True)
class Progress:
    """How far a training has come, as `on_update` is told. A resumed run counts from its start.

    Attributes:
        steps: Env steps online, and updates offline.
        seconds: The time spent training.
        mean_return: Over the last 100 training episodes, or whole unclipped Atari games. It is NaN
            until one has ended.
        metrics: The latest losses, and the evaluators' scores if they have just run.
        split: The seconds spent on each of "env", "policy", "copy" and "update".

    Example:
        >>> import envbatch
        >>> from envbatch.learn import PPO
        >>> envs = envbatch.make_vec("CartPole-v1", 2)
        >>> agent = PPO().fit_online(envs, 128, on_update=lambda progress: print(progress.steps))
        64
        128
    """

    steps: int
    seconds: float
    mean_return: float
    metrics: Mapping[str, float] = field(default_factory=dict)
    split: Mapping[str, float] = field(default_factory=dict)


class Stopwatch:
    """Charges the time since the last lap to a phase."""

    def __init__(self) -> None:
        self.seconds = dict.fromkeys(PHASES, 0.0)
        self.start()

    def start(self) -> None:
        self._last = time.perf_counter()

    def lap(self, phase: str) -> None:
        now = time.perf_counter()
        self.seconds[phase] += now - self._last
        self._last = now


class RecentReturns:
    def __init__(self, num_envs: int) -> None:
        self._totals = np.zeros(num_envs)
        self.finished = collections.deque[float](maxlen=_RECENT_EPISODES)

    def add(self, env_ids: Any, rewards: NDArray[Any], ended: NDArray[np.bool_]) -> None:
        self._totals[env_ids] = totals = self._totals[env_ids] + rewards
        if ended.any():
            self.finished.extend(totals[ended].tolist())
            self._totals[env_ids] = totals * ~ended

    def state(self) -> dict[str, NDArray[Any]]:
        return {"totals": self._totals, "finished": np.array(self.finished)}

    def restore(self, state: Mapping[str, NDArray[Any]], episodes_go_on: bool) -> None:
        self._totals[:] = state["totals"] * episodes_go_on
        self.finished.extend(state["finished"].tolist())
