"""Messages between a pool and its workers. `sockets` carries them on Linux, and `pipes` anywhere.

Either way a message arrives whole or not at all, so Ctrl-C cannot leave half of one in the stream.
And the pool never waits in a send or a receive, so a worker that hangs cannot hang it.
"""

from collections.abc import Callable, Sequence
from typing import Protocol

from envbatch._core import Doorbells

TICKET_BYTES = 8


class End(Protocol):
    def fileno(self) -> int: ...
    def close(self) -> None: ...


class Channel(End, Protocol):
    """Raises ConnectionError once the other side has gone.

    A worker's end waits. The pool's end raises BlockingIOError instead.
    """

    def send(self, ticket: int, body: bytes) -> None: ...
    def receive(self) -> tuple[int, bytes]: ...


class Switchboard(Protocol):
    """The pool's ends of all its channels."""

    def connect(self) -> tuple[Channel, End]:
        """The pool's end of a new channel, and the end for the worker to inherit."""

    def disconnect(self, channel: Channel) -> None:
        """For the channel of a worker that has ended."""

    def wait(self, seconds: float) -> Sequence[Channel]:
        """Those that have something to receive."""

    def ringer(self, bells: Doorbells, idle: Sequence[Channel]) -> Callable[[int], list[int]]:
        """A function from a ticket to the workers that will answer that step with a message."""

    def needs_this_thread(self) -> bool:
        """Whether messages would stop if the calling thread waited for one."""


def joined(ticket: int, body: bytes) -> bytes:
    return ticket.to_bytes(TICKET_BYTES, "little") + body


def parted(message: bytes) -> tuple[int, bytes]:
    return int.from_bytes(message[:TICKET_BYTES], "little"), message[TICKET_BYTES:]
