"""Follows which steps are autoreset steps.

In next-step mode, the step after an episode's last ignores its action and only starts the next
episode. It is no experience, so wrappers, the driver and learners must all tell it from real steps.
"""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from envbatch._vector.games import Endings
from envbatch._vector.selection import EnvIds

Flags = NDArray[np.bool_]


def autoreset_mode_of(envs: Any) -> AutoresetMode:
    return AutoresetMode(envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))


class Autoresets:
    """For a caller that shows it every reset and every step of `envs`."""

    def __init__(self, envs: Any) -> None:
        self._resets_next_step = autoreset_mode_of(envs) is AutoresetMode.NEXT_STEP
        self.endings = Endings(envs)
        # Gymnasium lets a vector env be wrapped before it has a size.
        size = getattr(envs, "num_envs", 0)
        # Whose next result is only the first observation of an episode. It changes in place.
        self.is_due: Flags = np.zeros(size, bool)

    def note_reset(self, mask: Flags | None = None) -> None:
        self.is_due[... if mask is None else mask] = False

    def note_async_reset(self) -> None:
        self.is_due[:] = True

    def note_step(self, terminated: Flags, truncated: Flags, env_ids: EnvIds = None) -> Flags:
        """Gives the rows of this step that were autoreset steps."""
        were_due = self.is_due.copy() if env_ids is None else self.is_due[env_ids]
        if self._resets_next_step and env_ids is None and not self.endings.can_go_on:
            np.logical_or(terminated, truncated, self.is_due)
        else:
            self.note_ended(np.logical_or(terminated, truncated), truncated, env_ids)
        return were_due

    def note_ended(self, ended: Flags, truncated: Flags, env_ids: EnvIds) -> None:
        """A cheaper `note_step`, for a caller that has read `is_due` and knows which rows ended."""
        if self._resets_next_step and self.endings.can_go_on:
            ended = self.endings.of(ended, truncated, env_ids)
        self.is_due[... if env_ids is None else env_ids] = self._resets_next_step and ended

    def starting(self, were_due: Flags, is_last: Flags, env_ids: EnvIds = None) -> Flags:
        """After `note_step`: the rows whose next step is the first real one of an episode."""
        if not self._resets_next_step:
            return is_last.copy()
        if not self.endings.can_go_on:
            return were_due
        return were_due | (is_last & ~self.is_due[... if env_ids is None else env_ids])
