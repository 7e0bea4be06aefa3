"""The checked arguments of make_vec that concern the batch and not the env."""

from dataclasses import dataclass

from gymnasium.vector import AutoresetMode

MOST_THREADS = 1024
AUTORESET_MODES = {mode.value: mode for mode in AutoresetMode}


@dataclass(frozen=True)
class Settings:
    num_envs: int
    autoreset_mode: AutoresetMode
    copy: bool
    # None stays None in a pickle, so that it follows the machine that loads it.
    num_threads: int | None
    batch_size: int
    exact: bool
