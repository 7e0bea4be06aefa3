"""Messages between a pool and one of its workers.

Each is one packet, which arrives whole or not at all. So Ctrl-C cannot leave half of one in the
stream, and neither side waits for the other to read a large one: that goes in a file in memory.
"""

import os
import select
import socket
import struct
import time

from envbatch._support import hardware

_TICKET_BYTES = 8
_MOST_IN_A_PACKET = 16_384
_ROOM_FOR_A_FILE = 32  # at least CMSG_SPACE of one descriptor, which Windows lacks


def socket_pair() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def send(channel: socket.socket, ticket: int, body: bytes) -> None:
    head = ticket.to_bytes(_TICKET_BYTES, "little")
    if len(body) <= _MOST_IN_A_PACKET:
        channel.send(head + body, socket.MSG_NOSIGNAL)
        return
    with open(hardware.memory_file("envbatch-message"), "wb") as file:
        file.write(body)
        file.seek(0)
        attachment = (socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", file.fileno()))
        channel.sendmsg([head], [attachment], socket.MSG_NOSIGNAL)


def receive(channel: socket.socket) -> tuple[int, bytes]:
    """Raises ConnectionError once the other side has gone."""
    packet, attachments, _, _ = channel.recvmsg(_TICKET_BYTES + _MOST_IN_A_PACKET, _ROOM_FOR_A_FILE)
    if not packet:
        raise ConnectionResetError
    ticket = int.from_bytes(packet[:_TICKET_BYTES], "little")
    if not attachments:
        return ticket, packet[_TICKET_BYTES:]
    with open(struct.unpack("i", attachments[0][2])[0], "rb") as file:
        return ticket, file.read()


def wait(poller: "select.poll", spin_seconds: float, seconds: float) -> list[tuple[int, int]]:
    """Spins and then sleeps. Waking a core takes longer than a quick step."""
    end = time.perf_counter() + spin_seconds
    while time.perf_counter() < end:
        if events := poller.poll(0):
            return events
        os.sched_yield()
    return poller.poll(seconds * 1000)
