"""The checked arguments of a pool of workers."""

import os
from dataclasses import dataclass
from typing import Any

from gymnasium.vector import AutoresetMode

from envbatch._backends.remote import batched_spaces
from envbatch._support import hardware
from envbatch._support.inputs import one_of, seconds, true_or_false, whole_number
from envbatch._vector.settings import AUTORESET_MODES

_MOST_WORKERS = 1024
_FORKS = {"None": False, "spawn": False, "forkserver": False, "fork": True}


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


def can_fork() -> bool:
    return hasattr(os, "fork")


def checked_options(
    size: int,
    shared_memory: Any,
    copy: Any,
    context: Any,
    daemon: Any,
    worker: Any,
    observation_mode: Any,
    autoreset_mode: Any,
    max_concurrency: Any,
    num_workers: Any = None,
    batch_size: Any = None,
    timeout: Any = None,
    restart: Any = False,
    max_restarts: Any = 10,
    restart_window: Any = 60,
) -> Options:
    """Takes the number of envs, and then the other arguments of `ProcessVectorEnv`."""
    if worker is not None:
        raise ValueError("ProcessVectorEnv has no worker= hook. Wrap the envs in env_fns instead.")
    true_or_false("daemon", daemon)
    forks = one_of("context", context, _FORKS)
    if forks and not can_fork():
        raise ValueError("This system cannot fork. Leave out context='fork'.")
    limits = [size, hardware.usable_cpus()]
    if num_workers is not None:
        limits[1] = whole_number("num_workers", num_workers, 1, _MOST_WORKERS)
    if max_concurrency is not None:
        limits.append(whole_number("max_concurrency", max_concurrency, 1))
    return Options(
        num_workers=min(limits),
        batch_size=whole_number("batch_size", size if batch_size is None else batch_size, 1, size),
        autoreset_mode=one_of("autoreset_mode", autoreset_mode, AUTORESET_MODES),
        observation_mode=batched_spaces.checked_mode(observation_mode),
        copy=true_or_false("copy", copy),
        shared_memory=true_or_false("shared_memory", shared_memory),
        forks=forks,
        timeout=None if timeout is None else seconds("timeout", timeout),
        restart=true_or_false("restart", restart),
        max_restarts=whole_number("max_restarts", max_restarts, 0),
        restart_window=seconds("restart_window", restart_window),
    )
