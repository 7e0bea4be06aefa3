"""Channels on Linux's packet sockets. A large message goes in a file in memory."""

import os
import select
import socket
import struct
import time
from collections.abc import Callable, Sequence

from envbatch._backends.process.channel import TICKET_BYTES, Channel, End, joined, parted
from envbatch._core import Doorbells
from envbatch._support import hardware

_MOST_IN_A_PACKET = 16_384
_ROOM_FOR_A_FILE = 32  # at least CMSG_SPACE of one descriptor
_SPIN_SECONDS = 300e-6
# A longer step is awaited on the sockets, where a death shows.
_SECONDS_AT_THE_DOOR = 0.02


class _Socket:
    def __init__(self, end: socket.socket) -> None:
        self._socket = end

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def send(self, ticket: int, body: bytes) -> None:
        if len(body) <= _MOST_IN_A_PACKET:
            self._socket.send(joined(ticket, body), socket.MSG_NOSIGNAL)
            return
        with open(hardware.memory_file("envbatch-message"), "wb") as file:
            file.write(body)
            file.seek(0)
            attachment = (socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", file.fileno()))
            self._socket.sendmsg([joined(ticket, b"")], [attachment], socket.MSG_NOSIGNAL)

    def receive(self) -> tuple[int, bytes]:
        most = TICKET_BYTES + _MOST_IN_A_PACKET
        packet, attachments, _, _ = self._socket.recvmsg(most, _ROOM_FOR_A_FILE)
        if not packet:
            raise ConnectionResetError
        if not attachments:
            return parted(packet)
        with open(struct.unpack("i", attachments[0][2])[0], "rb") as file:
            return parted(packet)[0], file.read()


def workers_end(number: int) -> Channel:
    return _Socket(socket.socket(fileno=number))


class Switchboard:
    def __init__(self, num_workers: int) -> None:
        self._poller = select.poll()
        self._channels: dict[int, Channel] = {}
        # With a core for each worker and no more, spinning would take one from them.
        self._spin_seconds = _SPIN_SECONDS if num_workers < hardware.usable_cpus() else 0

    def connect(self) -> tuple[Channel, End]:
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        ours.setblocking(False)
        channel = self._channels[ours.fileno()] = _Socket(ours)
        self._poller.register(ours, select.POLLIN)
        return channel, theirs

    def disconnect(self, channel: Channel) -> None:
        self._poller.unregister(channel)
        del self._channels[channel.fileno()]
        channel.close()

    def wait(self, seconds: float) -> list[Channel]:
        """Spins and then sleeps. Waking a core takes longer than a quick step."""
        end = time.perf_counter() + self._spin_seconds
        while time.perf_counter() < end:
            if events := self._poller.poll(0):
                break
            os.sched_yield()
        else:
            events = self._poller.poll(seconds * 1000)
        return [self._channels[number] for number, _ in events]

    def ringer(self, bells: Doorbells, idle: Sequence[Channel]) -> Callable[[int], list[int]]:
        numbers, spin = [channel.fileno() for channel in idle], self._spin_seconds
        return lambda ticket: bells.step(ticket, numbers, spin, _SECONDS_AT_THE_DOOR)

    def needs_this_thread(self) -> bool:
        return False
