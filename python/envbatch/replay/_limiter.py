"""Keeps a thread that samples in step with one that adds."""

import math
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from envbatch._support.inputs import real_number, whole_number
from envbatch._support.locks import Lock

_POLL_SECONDS = 0.05
# A thread that has ended may be about to be replaced.
_GRACE_SECONDS = 2.0


class LimiterClosedError(RuntimeError):
    """A call would have had to wait for a thread that will not come.

    Example:
        >>> import envbatch
        >>> from envbatch.replay import LimiterClosedError, RateLimiter, Replay
        >>> replay = Replay(envbatch.make_vec("CartPole-v1"), 100, limiter=RateLimiter(8))
        >>> replay.limiter.close()
        >>> try:
        ...     replay.sample(8)
        ... except LimiterClosedError:
        ...     print("no more steps will come")
        no more steps will come
    """


class RateLimiter:
    """Keeps a thread that samples from a replay in step with one that adds to it.

    Whichever is ahead waits for the other. The two never wait at once.

    Args:
        samples_per_insert: How many steps are to be sampled for each one that is added.
        tolerance: Adding waits while sampling is more than so many steps behind.
        min_size: Sampling waits until so many steps have been added.
        timeout: A wait of so many seconds raises `TimeoutError`. None sets no limit.

    Example:
        >>> import envbatch
        >>> from envbatch.replay import RateLimiter, Replay
        >>> envs = envbatch.make_vec("CartPole-v1", 2, max_episode_steps=5)
        >>> replay = Replay(envs, 100, limiter=RateLimiter(samples_per_insert=8, min_size=20))
        >>> driver = envbatch.Driver(envs, seed=0)
        >>> _ = driver.on_step(replay.add)
        >>> driver.run(lambda observations: [0, 1], steps=40)
        >>> len(replay.sample(32).reward)  # which need not wait
        32
    """

    def __init__(
        self,
        samples_per_insert: float,
        tolerance: float = 4096,
        min_size: int = 1,
        timeout: float | None = None,
    ) -> None:
        self.samples_per_insert = real_number("samples_per_insert", samples_per_insert, 1e-9)
        self.tolerance = real_number("tolerance", tolerance, 0)
        self.min_size = whole_number("min_size", min_size, 1)
        self.timeout = None if timeout is None else real_number("timeout", timeout, 0)
        self._inserted = self._sampled = 0
        self._is_closed = False
        self._lock = Lock()
        self._changed = threading.Condition(self._lock)
        self._threads: dict[str, set[threading.Thread]] = {"add": set(), "sample": set()}

    def close(self) -> None:
        """Every call that waits, now or later, raises `LimiterClosedError` instead."""
        with self._lock:
            self._is_closed = True
            self._changed.notify_all()

    def __enter__(self) -> "RateLimiter":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _owed(self) -> float:
        """How many steps sampling is behind."""
        return (self._inserted - self.min_size + 1) * self.samples_per_insert - self._sampled

    def _wait_to_insert(self) -> None:
        self._wait("add", "sample", lambda: self._owed() <= self.tolerance)

    def _wait_to_sample(self) -> None:
        self._wait("sample", "add", lambda: self._owed() > 0)

    def _count(self, inserted: int = 0, sampled: int = 0) -> None:
        with self._lock:
            self._inserted += inserted
            self._sampled += sampled
            self._changed.notify_all()

    def _wait(self, role: str, other_role: str, may_go: Callable[[], bool]) -> None:
        this = threading.current_thread()
        with self._lock:
            if this not in self._threads[role]:
                self._threads[role] = {this, *filter(_will_go_on, self._threads[role])}
            start = last_hope = time.monotonic()
            while not may_go():
                if self._is_closed:
                    raise LimiterClosedError(f"The limiter is closed, and {role} would wait.")
                now = time.monotonic()
                if any(
                    map(
                        _will_go_on,
                        set(self._threads[other_role] or threading.enumerate()) - {this},
                    )
                ):
                    last_hope = now
                elif now - last_hope > _GRACE_SECONDS:
                    raise LimiterClosedError(
                        f"{role} is waiting, and no other thread will {other_role}."
                    )
                if now - start >= (math.inf if self.timeout is None else self.timeout):
                    raise TimeoutError(
                        f"{role} waited {self.timeout:g} s for a call of {other_role}."
                    )
                self._changed.wait(_POLL_SECONDS)

    def _describe(self) -> dict[str, Any]:
        settings = [self.samples_per_insert, self.tolerance, self.min_size, self.timeout]
        return {"settings": settings, "inserted": self._inserted, "sampled": self._sampled}

    @classmethod
    def _from_description(cls, description: Mapping[str, Any]) -> "RateLimiter":
        limiter = cls(*description["settings"])
        limiter._count(int(description["inserted"]), int(description["sampled"]))
        return limiter


def _will_go_on(thread: threading.Thread) -> bool:
    # At exit, the main thread is still alive while it waits for the threads of executors.
    is_leaving = thread is threading.main_thread() and getattr(threading, "_SHUTTING_DOWN", False)
    return thread.is_alive() and not is_leaving
