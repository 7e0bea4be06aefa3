"""What the caller is told when an env or a worker fails, and how often one may be restarted."""

import collections
import logging
import multiprocessing
import pickle
import signal
import time

from envbatch._backends.remote.failure import Failure
from envbatch._vector.errors import Wording, named, wording_of

_log = logging.getLogger("envbatch")

# Such codes are known by their hexadecimal, as 0xC0000005 is for a bad address.
_FIRST_WINDOWS_FAULT = 0x80000000
HOW_TO_REBUILD = "reset() builds its envs again, and restart=True does so unasked."


class WorkerError(RuntimeError):
    pass


class WorkerTimeout(WorkerError, TimeoutError, multiprocessing.TimeoutError):
    pass


class WorkerTraceback(Exception):
    pass


def exception_of(failure: Failure) -> Exception:
    try:
        error: Exception = pickle.loads(failure.error)
    except Exception:
        error = WorkerError(failure.traceback.splitlines()[-1])
    else:
        if failure.wording and not wording_of(error):  # its class could not be pickled whole
            failure.wording.on(error)
    return error


def raised_by(env: int | None, envs: range, failure: Failure) -> Exception:
    """The env's own exception, with its index and the worker's traceback."""
    numbers = envs if env is None else range(env, env + 1)
    error = exception_of(failure)
    # Other exceptions, such as KeyError, give their arguments a meaning.
    is_message = type(error).__str__ is Exception.__str__ and [*map(type, error.args)] in (
        [str],
        [],
    )
    # The env may have envs of its own, whose numbers mean nothing here.
    vars(error).pop("_wording", None)
    if is_message:
        Wording("env", numbers, after="".join(f": {text}" for text in error.args)).on(error)
    else:
        Wording("env", numbers, "It was raised by ", ".", is_note=True).on(error)
    error.__cause__ = WorkerTraceback(
        f"{named(numbers)} raised this in its worker:\n\n{failure.traceback}"
    )
    return error


def death_of(envs: range, code: int) -> WorkerError:
    cause = f" ({signal.strsignal(-code)})" if code < 0 else ""
    if code >= _FIRST_WINDOWS_FAULT:
        cause = f" (0x{code:X})"
    after = f" died with exit code {code}{cause}. {HOW_TO_REBUILD}"
    return Wording("env", envs, "The worker of ", after).on(WorkerError())


def lateness_of(envs: range, seconds: float, code: int) -> WorkerTimeout:
    after = (
        f" passed the timeout of {seconds:g} s, and was killed with exit code {code}. "
        f"{HOW_TO_REBUILD}"
    )
    return Wording("env", envs, "The worker of ", after).on(WorkerTimeout())


class RestartLimit:
    def __init__(self, most: int, seconds: float) -> None:
        self._most, self._seconds = most, seconds
        self._times: collections.deque[float] = collections.deque()

    def count(self, error: Exception) -> None:
        """Raises if this failure is one too many."""
        now = time.monotonic()
        while self._times and now - self._times[0] > self._seconds:
            self._times.popleft()
        if len(self._times) >= self._most:
            before = (
                f"Envs have failed more than max_restarts={self._most} times in "
                f"{self._seconds:g} s. The last failure: "
            )
            if (last := wording_of(error)) is None or last.is_note:
                raise WorkerError(f"{before}{error}") from error
            raise last._replace(before=before + last.before).on(WorkerError()) from error
        self._times.append(now)
        _log.warning(
            "Restarting after %s: %s", type(error).__name__, str(error).split(" reset()")[0]
        )
