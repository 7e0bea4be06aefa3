"""What the caller is told when an env or a worker fails, and how often one may be restarted."""

import collections
import logging
import pickle
import signal
import time

from envbatch._backends.remote.failure import Failure

_log = logging.getLogger("envbatch")

HOW_TO_REBUILD = "reset() builds its envs again, and restart=True does so unasked."


class WorkerError(RuntimeError):
    pass


class WorkerTimeout(WorkerError, TimeoutError):
    pass


class WorkerTraceback(Exception):
    pass


def exception_of(failure: Failure) -> Exception:
    try:
        error: Exception = pickle.loads(failure.error)
    except Exception:
        error = WorkerError(failure.traceback.splitlines()[-1])
    return error


def raised_by(env: int | None, envs: range, failure: Failure) -> Exception:
    """The env's own exception, with its index and the worker's traceback."""
    who = named(envs) if env is None else f"env {env}"
    error = exception_of(failure)
    # Other exceptions, such as KeyError, give their arguments a meaning.
    is_message = type(error).__str__ is Exception.__str__ and [*map(type, error.args)] in (
        [str],
        [],
    )
    if is_message:
        error.args = (": ".join((who, *error.args)),)
    else:
        error.__dict__.setdefault("__notes__", []).append(f"It was raised by {who}.")
    error.__cause__ = WorkerTraceback(f"{who} raised this in its worker:\n\n{failure.traceback}")
    return error


def death_of(envs: range, code: int) -> WorkerError:
    cause = f" ({signal.strsignal(-code)})" if code < 0 else ""
    return WorkerError(
        f"The worker of {named(envs)} died with exit code {code}{cause}. {HOW_TO_REBUILD}"
    )


def lateness_of(envs: range, seconds: float, code: int) -> WorkerTimeout:
    return WorkerTimeout(
        f"The worker of {named(envs)} passed the timeout of {seconds:g} s, and was killed with "
        f"exit code {code}. {HOW_TO_REBUILD}"
    )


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
            raise WorkerError(
                f"Envs have failed more than max_restarts={self._most} times in "
                f"{self._seconds:g} s. The last failure: {error}"
            ) from error
        self._times.append(now)
        _log.warning(
            "Restarting after %s: %s", type(error).__name__, str(error).split(" reset()")[0]
        )


def named(envs: range) -> str:
    if len(envs) > 8:
        return f"envs {envs[0]} to {envs[-1]}"
    return f"env{'s' * (len(envs) > 1)} {', '.join(map(str, envs))}"
