"""The checked arguments of a pool of workers."""

import math
import numbers
from dataclasses import dataclass
from typing import Any

from gymnasium.vector import AutoresetMode

MOST_ENVS = 1_000_000


@dataclass(frozen=True)
class Options:
    num_workers: int
    batch_size: int
    autoreset_mode: AutoresetMode
    observation_mode: Any
    copy: bool
    shared_memory: bool
    forks: bool
    timeout: float | None
    restart: bool
    max_restarts: int
    restart_window: float


def seconds(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number of seconds, not {value!r}.")
    if not 0 < float(value) <= math.inf:
        raise ValueError(f"{name} must be a positive number of seconds, not {value}.")
    return float(value)
