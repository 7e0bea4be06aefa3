"""Channels on multiprocessing's pipes, which every system has.

A pipe makes its reader wait for the rest of a message, and its writer for room. So in the pool each
has a thread for either way, which Ctrl-C does not interrupt and a hung worker may hold up. Threads
also escape Windows' limit of 63 pipes to a wait.
"""

import collections
import contextlib
import multiprocessing.connection
import queue
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

from envbatch._backends.process.channel import Channel, End, joined, parted
from envbatch._core import Doorbells
from envbatch._support import hardware
from envbatch._support.locks import Lock

# Half of what an empty pipe holds on macOS and Windows, which is less than on Linux.
_MOST_AT_ONCE = 4096
_SPIN_SECONDS = 300e-6
_WAKE_UP = joined(0, b"")
# From macOS's sys/socket.h. Python has no name for it.
_SO_NOSIGPIPE = 0x1022


class _WorkersEnd:
    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self.fileno, self.close = connection.fileno, connection.close

    def send(self, ticket: int, body: bytes) -> None:
        try:
            self._connection.send_bytes(joined(ticket, body))
        except OSError:
            raise ConnectionResetError from None

    def receive(self) -> tuple[int, bytes]:
        try:
            return parted(self._connection.recv_bytes())
        except (EOFError, OSError):
            raise ConnectionResetError from None


def workers_end(number: int) -> Channel:
    if sys.platform == "win32":
        return _WorkersEnd(multiprocessing.connection.PipeConnection(number))
    return _WorkersEnd(multiprocessing.connection.Connection(number))


class _Carrier(threading.Thread):
    pass


class _PoolsEnd:
    def __init__(self, connection: Any, announce: Callable[[None], None]) -> None:
        self._connection, self._announce = connection, announce
        self.fileno, self.close = connection.fileno, connection.close
        # None is the last in each.
        self.inbox: collections.deque[tuple[int, bytes] | None] = collections.deque()
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._writing = Lock()
        self._last_sent = self._last_answered = 0
        self._carriers: list[_Carrier] = []
        if sys.platform == "darwin":
            # A script may have let SIGPIPE kill it, and a dead worker is no reason to.
            with self._as_socket() as end:
                end.setsockopt(socket.SOL_SOCKET, _SO_NOSIGPIPE, 1)

    def send(self, ticket: int, body: bytes) -> None:
        # They start only now, so that the worker, if it is a fork, is not made beside them.
        for work in (self._read, self._write)[len(self._carriers) :]:
            (carrier := _Carrier(target=work, name="envbatch pipe", daemon=True)).start()
            self._carriers.append(carrier)
        is_empty, self._last_sent = self._last_answered >= self._last_sent, ticket
        if is_empty and len(body) <= _MOST_AT_ONCE:
            self.write_now(joined(ticket, body))  # which spares a thread's waking
        else:
            self._outbox.put(joined(ticket, body))

    def receive(self) -> tuple[int, bytes]:
        if not self.inbox:
            raise BlockingIOError
        if (message := self.inbox[0]) is None:
            raise ConnectionResetError
        self.inbox.popleft()
        return message

    def write_now(self, message: bytes) -> None:
        """A small message into an empty pipe is one write, which neither waits nor tears."""
        with self._writing, contextlib.suppress(OSError):  # the reader tells of a death
            self._connection.send_bytes(message)

    def stop(self) -> None:
        self._outbox.put(None)
        if sys.platform != "win32":
            # A child of the worker's may have left its group with the other end.
            with contextlib.suppress(OSError), self._as_socket() as end:
                end.shutdown(socket.SHUT_RDWR)
        for carrier in self._carriers:
            carrier.join()
        self.close()

    def _read(self) -> None:
        try:
            with contextlib.suppress(EOFError, OSError):
                while True:
                    message = parted(self._connection.recv_bytes())
                    self._last_answered = message[0]
                    self.inbox.append(message)
                    del message  # it may be large
                    self._announce(None)
        finally:
            self.inbox.append(None)
            self._announce(None)

    def _write(self) -> None:
        while (message := self._outbox.get()) is not None:
            self.write_now(message)
            del message

    @contextlib.contextmanager
    def _as_socket(self) -> Iterator[socket.socket]:
        """Which a pipe for both ways is, except on Windows."""
        end = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, 0, self.fileno())
        try:
            end.setblocking(True)  # in spite of socket.setdefaulttimeout
            yield end
        finally:
            end.detach()


class Switchboard:
    def __init__(self, num_workers: int) -> None:
        self._ends: list[_PoolsEnd] = []
        self._news: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._spin_seconds = _SPIN_SECONDS if num_workers < hardware.usable_cpus() else 0

    def connect(self) -> tuple[Channel, End]:
        ours, theirs = multiprocessing.connection.Pipe()
        self._ends.append(_PoolsEnd(ours, self._news.put))
        return self._ends[-1], theirs

    def disconnect(self, channel: Channel) -> None:
        self._ends.remove(end := cast(_PoolsEnd, channel))
        end.stop()

    def wait(self, seconds: float) -> list[Channel]:
        # The inboxes are what counts, so it does no harm if Ctrl-C loses some news.
        while not self._news.empty():
            self._news.get()
        if not any(end.inbox for end in self._ends):
            try:
                self._news.get(timeout=seconds)
            except queue.Empty:  # `suppress` would chain it to a Ctrl-C that came meanwhile
                return []
        return [end for end in self._ends if end.inbox]

    def ringer(self, bells: Doorbells, idle: Sequence[Channel]) -> Callable[[int], list[int]]:
        ends, spin = cast(Sequence[_PoolsEnd], idle), self._spin_seconds

        def ring(ticket: int) -> list[int]:
            for sleeper in bells.ring(ticket):
                ends[sleeper].write_now(_WAKE_UP)
            return bells.collect(ticket, spin)

        return ring

    def needs_this_thread(self) -> bool:
        return isinstance(threading.current_thread(), _Carrier)
