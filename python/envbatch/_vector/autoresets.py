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
        # Whose next result is only the first observation of an episode. It changes in place.
        self.is_due: Flags = np.zeros(envs.num_envs, bool)

    def note_reset(self, mask: Flags | None = None) -> None:
        self.is_due[... if mask is None else mask] = False

    def note_async_reset(self) -> None:
        self.is_due[:] = True

    def note_step(self, terminated: Flags, truncated: Flags, env_ids: EnvIds = None) -> Flags:
        """Gives the rows of this step that were autoreset steps."""
        were_due = self.is_due.copy() if env_ids is None else self.is_due[env_ids]
        if not self._resets_next_step:
            self.is_due[... if env_ids is None else env_ids] = False
        elif env_ids is None and not self.endings.can_go_on:
            np.logical_or(terminated, truncated, self.is_due)
        else:
            ended = self.endings.of(terminated, truncated, env_ids)
            self.is_due[... if env_ids is None else env_ids] = ended
        return were_due

    def starting(self, were_due: Flags, is_last: Flags, env_ids: EnvIds = None) -> Flags:
        """After `note_step`: the rows whose next step is the first real one of an episode."""
        if not self._resets_next_step:
            return is_last.copy()
        if not self.endings.can_go_on:
            return were_due
        return were_due | (is_last & ~self.is_due[... if env_ids is None else env_ids])
