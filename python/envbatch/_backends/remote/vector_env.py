"""The base of vector envs whose envs are in other processes: one caller at a time, in order."""

import abc
import functools
import os
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from envbatch._backends.remote.phases import Phases
from envbatch._support.locks import Lock
from envbatch._vector.contract import PoolVectorEnv
from envbatch._vector.selection import checked_env_ids, distinct_env_ids, to_restore

_Method = TypeVar("_Method", bound=Callable[..., Any])


class RemoteVectorEnv(PoolVectorEnv):
    _phases: Phases

    def _take_ownership(self) -> None:
        self._owner, self._lock, self._is_busy = os.getpid(), Lock(), False

    @abc.abstractmethod
    def _after_failure(self, error: BaseException) -> None:
        """Asks for a reset, if the failure leaves the envs in doubt."""

    def _phase_names(self) -> list[bytes]:
        return self._phases.names()

    def _count_to_receive(self) -> int:
        self._phases.require_in_flight()
        return min(self._batch_size, self._phases.in_flight)

    def _to_snapshot(self, env_ids: Any) -> NDArray[np.integer[Any]]:
        ids = checked_env_ids(env_ids, self.num_envs)
        self._phases.require_received(ids)
        return np.arange(self.num_envs) if ids is None else ids

    def _to_restore(
        self, snapshots: Iterable[bytes], env_ids: Any
    ) -> tuple[list[bytes], NDArray[np.integer[Any]]]:
        snapshots, _ = to_restore(snapshots, env_ids, self.num_envs)
        ids = distinct_env_ids(env_ids, self.num_envs)
        self._phases.require_received(ids)
        return snapshots, ids

    def _require_free(self) -> None:
        if self._is_busy and os.getpid() == self._owner:
            raise RuntimeError(
                "Another thread is using these envs. Give each thread its own, or share them under "
                "a lock."
            )


def exclusive(method: _Method) -> _Method:
    @functools.wraps(method)
    def guarded(self: RemoteVectorEnv, /, *args: Any, **kwargs: Any) -> Any:
        if self.closed:
            raise RuntimeError("These envs are closed. Make new ones with make_vec().")
        if os.getpid() != self._owner:
            raise RuntimeError(
                "These envs were made before a fork, and their workers belong to the parent "
                "process. Make envs in the process that uses them, or send it a pickle."
            )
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
