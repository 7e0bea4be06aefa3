"""A lock that Ctrl-C cannot leave held."""

import _thread
import contextlib


class Lock(_thread.RLock):  # type: ignore[misc]
    """Reentrant. Use it in a `with` of its own, never through a generator or a Condition.

    Python raises KeyboardInterrupt as a Python function starts and as a C function returns, which
    from 3.14 includes `__enter__`. So this `__enter__` is in Python, and `__exit__` stays in C.
    """

    def __enter__(self) -> None:  # type: ignore[override]
        try:
            self.acquire()
        except BaseException:
            with contextlib.suppress(RuntimeError):  # it was still waiting
                self.release()
            raise
