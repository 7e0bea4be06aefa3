"""The checked arguments of a pool of workers."""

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
