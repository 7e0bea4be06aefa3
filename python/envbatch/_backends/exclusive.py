"""One caller at a time, for vector envs whose envs are in other processes."""

import abc
import functools
import os
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

from envbatch._backends.base import PoolVectorEnv

_Method = TypeVar("_Method", bound=Callable[..., Any])


class ExclusiveVectorEnv(PoolVectorEnv):
    def _take_ownership(self) -> None:
        self._owner, self._lock = os.getpid(), threading.Lock()

    @abc.abstractmethod
    def _after_failure(self, error: BaseException) -> None:
        """Asks for a reset, if the failure leaves the envs in doubt."""

    def _require_free(self) -> None:
        if self._lock.locked() and os.getpid() == self._owner:
            raise RuntimeError(
                "Another thread is using these envs. Give each thread its own, or share them under "
                "a lock."
            )


def exclusive(method: _Method) -> _Method:
    @functools.wraps(method)
    def guarded(self: ExclusiveVectorEnv, /, *args: Any, **kwargs: Any) -> Any:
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
                return method(self, *args, **kwargs)
            except BaseException as error:
                self._after_failure(error)
                raise

    return cast(_Method, guarded)
