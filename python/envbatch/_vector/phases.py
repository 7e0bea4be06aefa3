"""Where each env is in its episode, and which calls that allows. The engine has its own copy."""

from typing import NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from envbatch._vector import errors
from envbatch._vector.selection import EnvIds


class Outcomes(NamedTuple):
    """The flags of each env's last step, which the owner keeps, and who waits for a reset."""

    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    has_ended: NDArray[np.bool_]


class Phases:
    """Only the pool changes them, so they say what the caller has seen."""

    def __init__(self, outcomes: Outcomes, mode: AutoresetMode) -> None:
        self._outcomes, self._mode = outcomes, mode
        self._has_started = np.zeros(len(outcomes.has_ended), bool)
        self._is_sent = np.zeros(len(outcomes.has_ended), bool)
        self._all_have_started = False
        self.in_flight = 0

    def forget(self) -> None:
        self._all_have_started, self.in_flight = False, 0
        self._has_started[:] = self._is_sent[:] = False

    def note_reset(self, mask: NDArray[np.bool_] | None) -> None:
        chosen = ... if mask is None else mask
        self._has_started[chosen], self._outcomes.has_ended[chosen] = True, False
        self._all_have_started = bool(self._has_started.all())

    def note_step(self, env_ids: EnvIds) -> None:
        outcomes = self._outcomes
        if self._mode is AutoresetMode.SAME_STEP:
            return
        if env_ids is None:
            np.logical_or(outcomes.terminated, outcomes.truncated, outcomes.has_ended)
        else:
            outcomes.has_ended[env_ids] = outcomes.terminated[env_ids] | outcomes.truncated[env_ids]

    def note_sent(self, env_ids: EnvIds) -> None:
        self._is_sent[... if env_ids is None else env_ids] = True
        self.in_flight += len(self._is_sent if env_ids is None else env_ids)

    def note_received(self, env_ids: NDArray[np.int32]) -> None:
        self._is_sent[env_ids] = False
        self.in_flight -= len(env_ids)
        self.note_step(env_ids)

    def name_of(self, env: int) -> bytes:
        if not self._has_started[env]:
            return b"unstarted"
        return b"ended" if self._outcomes.has_ended[env] else b"running"

    def names(self) -> list[bytes]:
        return [self.name_of(env) for env in range(len(self._has_started))]

    def set(self, env: int, name: bytes) -> None:
        self._has_started[env] = name != b"unstarted"
        self._outcomes.has_ended[env] = name == b"ended"
        self._all_have_started = False

    def require_started(self, mask: NDArray[np.bool_]) -> None:
        if (env := _first(mask & ~self._has_started, None)) is not None:
            raise errors.never_reset(env)

    def require_in_flight(self) -> None:
        if not self.in_flight:
            raise errors.nothing_sent()

    def require_received(self, env_ids: EnvIds) -> None:
        if self.in_flight and (env := _first(self._is_sent, env_ids)) is not None:
            raise errors.not_received(env)

    def require_ready(self, env_ids: EnvIds) -> None:
        self.require_received(env_ids)
        if not self._all_have_started:
            if (env := _first(~self._has_started, env_ids)) is not None:
                raise errors.never_reset(env)
            self._all_have_started = bool(self._has_started.all())
        if self._mode is AutoresetMode.NEXT_STEP:
            return
        if (env := _first(self._outcomes.has_ended, env_ids)) is not None:
            raise errors.has_ended(env)


def _first(flags: NDArray[np.bool_], env_ids: EnvIds) -> int | None:
    (found,) = (flags if env_ids is None else flags[env_ids]).nonzero()
    if len(found) == 0:
        return None
    return int(found[0] if env_ids is None else env_ids[found[0]])
