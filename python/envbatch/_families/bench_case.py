"""What the bench times, and how a family offers it a peer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gymnasium.vector import VectorEnv

# Enough that an episode seldom meets the same run of actions twice.
_LEAST_BATCHES, _LEAST_ACTIONS = 16, 16_384


@dataclass(frozen=True)
class Case:
    env_id: str
    num_envs: int
    threads: int  # or workers
    backend: str = "native"
    # What is timed, if it is more than stepping.
    task: str = ""
    # What the rates count: env steps, or whole runs.
    unit: str = "steps"
    # That of our fast physics, if it is what is timed.
    precision: str | None = None

    @property
    def label(self) -> str:
        details = [f"fast {self.precision}" if self.precision else "", self.task]
        return ": ".join(filter(None, (self.env_id, ", ".join(filter(None, details)))))


MakeVec = Callable[..., Any]
# Makes something with `reset`, `step` and `close`. It is given our `make_vec` too.
MakePeer = Callable[[Case, MakeVec], Any]


class UnavailableError(Exception):
    """Says why a library cannot run a case."""


def random_actions(envs: VectorEnv[Any, Any, Any]) -> list[Any]:
    """Always the same. They are drawn beforehand, since drawing takes longer than our step."""
    envs.action_space.seed(0)
    batches = max(_LEAST_BATCHES, _LEAST_ACTIONS // envs.num_envs)
    return [envs.action_space.sample() for _ in range(batches)]
