"""When bytes arrived, by Linux's own stamp. A recorded wait counts from there, not from a server's waking."""

import socket
import struct
import sys
import time

from tracemix.remote_host.timers import clock_ns

READ_BYTES = 1 << 16
_SO_TIMESTAMPNS = 35
_STAMP = struct.Struct("@ll")
# The stamp is on the wall clock, which may have been set meanwhile.
_OLDEST_NS = 100_000_000


def ask_for_stamps(link: socket.socket) -> bool:
    if sys.platform == "linux":
        link.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)
    return sys.platform == "linux"


def receive_stamped(link: socket.socket) -> tuple[bytes, int]:
    """The bytes that are there, and when the last of them came, on the host's clock."""
    assert sys.platform == "linux"
    data, notes, _, _ = link.recvmsg(READ_BYTES, socket.CMSG_SPACE(_STAMP.size))
    seconds, ns = _STAMP.unpack(notes[0][2]) if notes else (0, 0)
    age = time.time_ns() - seconds * 10**9 - ns
    return data, clock_ns() - (age if 0 < age < _OLDEST_NS else 0)
