"""The host script: what the remote host sends on each connection, and when."""

import struct
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tracemix.remote_host.tag import TAG_BYTES

MAX_CONNECTIONS = 2_000_000
MAX_STEPS = 20_000_000
MAX_DATAGRAM_BYTES = 65_507
MAX_KEY_BYTES = 64

_HEADER = struct.Struct(f"<qqq?B{MAX_KEY_BYTES}s6x")


def encoded_size(connections: int, steps: int, reusable: bool) -> int:
    """The size of a script on the wire."""
    return _HEADER.size + 8 * ((1 + reusable) * connections + 1 + 4 * steps) + connections


MAX_SCRIPT_BYTES = encoded_size(MAX_CONNECTIONS, MAX_STEPS, reusable=True)


@dataclass(frozen=True, eq=False)
class Script:
    """Connection i runs steps `first_step[i]` to `first_step[i + 1]` in order.

    A step sends `send` bytes `wait_ns` after the later of two moments: the client has sent
    `awaited` bytes in all (UDP: datagrams), and the step before was due. Where `push_ns` is not
    negative, it never leaves before that long after time zero.

    With `client_total` the script is reusable: a connection's steps may be played any number of
    times, and on a TCP stream the next tag follows after `client_total[i]` bytes.
    """

    key: bytes
    udp: NDArray[np.bool_]
    first_step: NDArray[np.int64]
    awaited: NDArray[np.int64]
    wait_ns: NDArray[np.int64]
    send: NDArray[np.int64]
    push_ns: NDArray[np.int64]
    duration_ns: int
    client_total: NDArray[np.int64] | None = None

    def check(self) -> None:
        """Raise ValueError if a host could not follow this script."""
        connections, steps = len(self.udp), len(self.send)
        if connections > MAX_CONNECTIONS or steps > MAX_STEPS:
            raise ValueError(
                f"it has {connections:,} connections and {steps:,} steps, "
                f"and the limits are {MAX_CONNECTIONS:,} and {MAX_STEPS:,}"
            )
        if not 0 < len(self.key) <= MAX_KEY_BYTES:
            raise ValueError(f"its key must have 1 to {MAX_KEY_BYTES} bytes")
        if not len(self.awaited) == len(self.wait_ns) == len(self.push_ns) == steps:
            raise ValueError("its step columns differ in length")
        first, counts = self.first_step, np.diff(self.first_step)
        if len(first) != connections + 1 or first[0] != 0 or first[-1] != steps:
            raise ValueError("its connections do not cover its steps")
        amounts = (first, counts, self.awaited, self.wait_ns, self.send)
        if self.duration_ns < 0 or any(column.min(initial=0) < 0 for column in amounts):
            raise ValueError("it holds a negative count or time")
        if self.send[np.repeat(self.udp, counts)].max(initial=0) > MAX_DATAGRAM_BYTES:
            raise ValueError(f"it holds a datagram of more than {MAX_DATAGRAM_BYTES:,} bytes")
        total = self.client_total
        if total is not None and (len(total) != connections or any(total[~self.udp] < TAG_BYTES)):
            raise ValueError("a reusable connection has no room for its tag")

    def encode(self) -> bytes:
        """The script as it is uploaded: a header, then the columns' raw values."""
        reusable = self.client_total is not None
        header = _HEADER.pack(len(self.udp), len(self.send), self.duration_ns, reusable, len(self.key), self.key)
        columns = [self.first_step, self.awaited, self.wait_ns, self.send, self.push_ns]
        if self.client_total is not None:
            columns.append(self.client_total)
        numbers = [np.ascontiguousarray(column, "<i8").data for column in columns]
        return b"".join([header, *numbers, np.ascontiguousarray(self.udp, bool).data])


def decode(data: bytes | bytearray) -> Script:
    """The checked script in an upload, whose memory it shares. Raises ValueError."""
    if len(data) < _HEADER.size:
        raise ValueError("it is cut short")
    connections, steps, duration_ns, reusable, key_bytes, key = _HEADER.unpack_from(data)
    if min(connections, steps) < 0 or len(data) != encoded_size(connections, steps, reusable):
        raise ValueError("its size does not match its header")
    flags_at = len(data) - connections
    numbers = np.frombuffer(memoryview(data)[_HEADER.size : flags_at], np.int64)
    first, awaited, wait_ns, send, push_ns, total = np.split(numbers, connections + 1 + steps * np.arange(5))
    udp = np.frombuffer(memoryview(data)[flags_at:], np.uint8) != 0
    steps_columns = (awaited, wait_ns, send, push_ns)
    script = Script(key[:key_bytes], udp, first, *steps_columns, duration_ns, total if reusable else None)
    script.check()
    return script
