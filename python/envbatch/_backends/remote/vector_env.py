"""The base of vector envs whose envs are in other processes: one caller at a time, in order.

It keeps every env's phase and refuses what is out of order. A backend only carries the work.
"""

import abc
import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from envbatch._support.locks import Lock
from envbatch._vector import errors
from envbatch._vector.buffers import Buffers
from envbatch._vector.contract import PoolVectorEnv
from envbatch._vector.phases import Phases
from envbatch._vector.results import Info, StepResult
from envbatch._vector.seeds import Seeds
from envbatch._vector.selection import EnvIds, distinct_env_ids

_Method = TypeVar("_Method", bound=Callable[..., Any])
Ids = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_] | None


def exclusive(method: _Method) -> _Method:
    @functools.wraps(method)
    def guarded(self: "RemoteVectorEnv", /, *args: Any, **kwargs: Any) -> Any:
        if self.closed:
            raise errors.closed()
        if os.getpid() != self._owner:
            raise errors.forked()
        self._require_free()
        with self._lock:
            try:
                self._is_busy = True
                return method(self, *args, **kwargs)
            except BaseException as error:
                self._after_failure(error)
                raise
            finally:
                self._is_busy = False

    return cast(_Method, guarded)


class RemoteVectorEnv(PoolVectorEnv):
    _phases: Phases
    _moves = 0

    reset = exclusive(PoolVectorEnv.reset)
    async_reset = exclusive(PoolVectorEnv.async_reset)
    send = exclusive(PoolVectorEnv.send)
    recv = exclusive(PoolVectorEnv.recv)
    snapshot = exclusive(PoolVectorEnv.snapshot)
    restore = exclusive(PoolVectorEnv.restore)

    @exclusive
    def step(self, actions: Any, out: Buffers | None = None) -> StepResult:
        self._phases.require_ready(None)
        if out is None:
            result = self._run_step(actions, None)
        else:
            result = self._buffers.step_into(out, self._run_step, actions)
        self._moves += 1
        return result

    @exclusive
    def set_attr(self, name: str, values: Any) -> None:
        self._phases.require_received(None)
        self._run_set_attr(name, values)

    def _reset(self, seeds: Seeds | None, options: Info | None, mask: Mask) -> tuple[Any, Info]:
        if mask is not None:
            # The envs outside the mask carry on from the work that is discarded.
            if self._phases.in_flight:
                self._receive(self._phases.in_flight)
            self._phases.require_started(~mask)
        self._start_afresh()
        result = self._run_reset(seeds, options, mask)
        self._phases.note_reset(mask)
        self._moves += 1
        return result

    def _async_reset(self, seeds: Seeds | None, options: Info | None) -> None:
        self._start_afresh()
        self._submit_reset(seeds, options, None)
        self._phases.note_reset(None)
        self._phases.note_sent(None)
        self._moves += 1

    def _send(self, actions: Any, env_ids: EnvIds) -> None:
        ids = distinct_env_ids(env_ids, self.num_envs)
        self._phases.require_ready(ids)
        self._submit_step(actions, ids)
        self._phases.note_sent(ids)
        self._moves += 1

    def _recv(self) -> tuple[NDArray[np.int32], StepResult]:
        self._phases.require_in_flight()
        return self._receive(min(self._batch_size, self._phases.in_flight))

    def _snapshot(self, env_ids: EnvIds) -> list[bytes]:
        self._phases.require_received(env_ids)
        return self._run_snapshot(np.arange(self.num_envs) if env_ids is None else env_ids)

    def _restore(self, snapshots: list[bytes], env_ids: EnvIds, allow_pickle: bool) -> None:
        ids = distinct_env_ids(env_ids, self.num_envs)
        self._phases.require_received(ids)
        self._run_restore(snapshots, ids, allow_pickle)

    @exclusive
    def _call(
        self, envs: Sequence[int], name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Any, ...]:
        self._phases.require_received(None)
        return self._run_call(envs, name, args, kwargs)

    def _move_count(self) -> int:
        return self._moves

    def _phase_names(self) -> list[bytes]:
        return self._phases.names()

    def _take_ownership(self) -> None:
        self._owner, self._lock, self._is_busy = os.getpid(), Lock(), False

    def _require_free(self) -> None:
        if self._is_busy and os.getpid() == self._owner:
            raise errors.busy()

    @abc.abstractmethod
    def _start_afresh(self) -> None:
        """Discards the work in flight, and replaces the processes that were lost."""

    @abc.abstractmethod
    def _after_failure(self, error: BaseException) -> None:
        """Asks for a reset, if the failure leaves the envs in doubt."""

    @abc.abstractmethod
    def _run_reset(
        self, seeds: Seeds | None, options: Info | None, mask: Mask
    ) -> tuple[Any, Info]: ...

    @abc.abstractmethod
    def _run_step(self, actions: Any, arrays: list[NDArray[Any]] | None) -> StepResult:
        """Notes the step in the phases. `arrays` are the caller's, where the result will go."""

    @abc.abstractmethod
    def _submit_reset(self, seeds: Seeds | None, options: Info | None, mask: Mask) -> None: ...

    @abc.abstractmethod
    def _submit_step(self, actions: Any, ids: Ids) -> None: ...

    @abc.abstractmethod
    def _receive(self, count: int) -> tuple[NDArray[np.int32], StepResult]:
        """Notes them in the phases. A full batch is in env order, to line up with send(actions)."""

    @abc.abstractmethod
    def _run_snapshot(self, ids: Ids) -> list[bytes]: ...

    @abc.abstractmethod
    def _run_restore(self, snapshots: list[bytes], ids: Ids, allow_pickle: bool) -> None: ...

    @abc.abstractmethod
    def _run_call(
        self, envs: Sequence[int], name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Any, ...]: ...

    @abc.abstractmethod
    def _run_set_attr(self, name: str, values: Any) -> None: ...
