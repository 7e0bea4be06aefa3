"""Ctrl-C, and the SIGTERM that job schedulers send, for work that must save before it ends."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

_Handler = Callable[[int, FrameType | None], None]


class Terminated(KeyboardInterrupt, SystemExit):
    """SIGTERM arrived. It is handled as Ctrl-C is, and unhandled it ends the program quietly."""

    def __init__(self) -> None:
        self.code = 128 + signal.SIGTERM


class DeferredStop:
    """Holds a signal back until `deliver`, or until the end of the `with` block.

    A second Ctrl-C does not wait. A second SIGTERM does, since a scheduler and a launcher such as
    torchrun often send one each.
    """

    def __init__(self) -> None:
        # The number of the signal that is waiting.
        self.pending: int | None = None
        self._earlier: dict[int, Any] = {}
        self._has_heard_ctrl_c = False

    def __enter__(self) -> "DeferredStop":
        self._earlier = _install(self._note, signal.SIGINT, signal.SIGTERM)
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        _restore(self._earlier)
        if kind is None:
            self.deliver()

    def deliver(self) -> None:
        """Does what the waiting signal would have done, but raises where that would have killed."""
        number, self.pending = self.pending, None
        if number is None:
            return
        if callable(handler := self._earlier.get(number)):
            handler(number, None)
            self._has_heard_ctrl_c = False  # The program's own handler has chosen to go on.
        else:
            raise Terminated if number == signal.SIGTERM else KeyboardInterrupt

    def _note(self, number: int, frame: FrameType | None) -> None:
        self.pending = number
        if number == signal.SIGINT:
            is_second, self._has_heard_ctrl_c = self._has_heard_ctrl_c, True
            if is_second:
                self.deliver()


@contextlib.contextmanager
def sigterm_as_ctrl_c() -> Iterator[None]:
    """The first SIGTERM raises `Terminated`. Later ones leave the program to finish saving."""
    heard = []

    def stop(number: int, frame: FrameType | None) -> None:
        heard.append(number)
        if len(heard) == 1:
            raise Terminated

    earlier = _install(stop, signal.SIGTERM)
    try:
        yield
    finally:
        _restore(earlier)


def _install(handler: _Handler, *numbers: int) -> dict[int, Any]:
    """Gives the handlers that it replaced. A signal that is being ignored stays so."""
    if threading.current_thread() is not threading.main_thread():
        return {}
    owner = os.getpid()
    earlier = {number: signal.getsignal(number) for number in numbers}
    earlier = {
        number: each for number, each in earlier.items() if each not in (None, signal.SIG_IGN)
    }

    def handle(number: int, frame: FrameType | None) -> None:
        if os.getpid() == owner:
            handler(number, frame)
        else:  # A forked child has nothing to save.
            _restore(earlier)
            signal.raise_signal(number)

    for number in earlier:
        signal.signal(number, handle)
    return earlier


def _restore(handlers: dict[int, Any]) -> None:
    for number, handler in handlers.items():
        signal.signal(number, handler)
