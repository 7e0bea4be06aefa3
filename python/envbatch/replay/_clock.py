"""Says when periodic work is due."""

import time

from envbatch._support.inputs import real_number, whole_number


class Clock:
    """Says when periodic work is due: `clock(step)` is true every so many steps or seconds.

    Args:
        steps: It is due at each multiple of this, however the steps are batched.
        seconds: It is also due this long after it last was.
        start: The step that a resumed run starts from, so that it keeps its schedule.

    Example:
        >>> from envbatch.replay import Clock
        >>> is_due = Clock(steps=10)
        >>> [step for step in range(0, 32, 4) if is_due(step)]
        [12, 20]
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
