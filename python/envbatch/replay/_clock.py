"""Says when periodic work is due."""

import time

from envbatch._support.inputs import real_number, whole_number


class Clock:
    """`if clock(step):` is true every so many steps or seconds, whichever comes first.

    Steps are due at the multiples of `steps`, however they are batched, so a run that is resumed
    with `start` keeps its schedule.
    """

    def __init__(
        self, steps: int | None = None, seconds: float | None = None, *, start: int = 0
    ) -> None:
        if steps is None and seconds is None:
            raise TypeError("A Clock needs steps or seconds.")
        self._steps = None if steps is None else whole_number("steps", steps, 1)
        self._seconds = None if seconds is None else real_number("seconds", seconds, 0)
        self._last_step, self._last_time = whole_number("start", start, 0), time.monotonic()

    def __call__(self, step: int | None = None) -> bool:
        now = time.monotonic()
        is_due = self._seconds is not None and now - self._last_time >= self._seconds
        if self._steps is not None:
            step = whole_number("The step", step, 0)
            is_due |= step // self._steps > self._last_step // self._steps
            self._last_step = step
        if is_due:
            self._last_time = now
        return is_due
