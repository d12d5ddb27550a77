"""Scripts written as lists, and the engine's side of the protocol."""

import os
import socket
import struct

import numpy as np

from tracemix.remote_host.script import Script
from tracemix.remote_host.tag import connection_tags, sync_tag

MS = 1_000_000


def script_of(*connections, udp=(), client_total=None):
    """Each connection is a list of (awaited, wait_ns, send) or (awaited, wait_ns, send, push_ns)."""
    steps = np.array([(*step, -1)[:4] for steps in connections for step in steps], np.int64).reshape(-1, 4)
    return Script(
        os.urandom(16),
        np.array([i in udp for i in range(len(connections))], bool),
        np.cumsum([0, *map(len, connections)]),
        *steps.T,
        duration_ns=10**9,
        client_total=None if client_total is None else np.array(client_total, np.int64),
    )


def tag(script, connection):
    return connection_tags(script.key, connection + 1)[-8:]


def datagram(script, connection, number, size=12):
    return tag(script, connection) + struct.pack("<I", number) + bytes(size - 12)


def connect(client, source="127.0.0.1"):
    return socket.create_connection((client.address, client.port), 10, (source, 0))


def read(link, size):
    with link.makefile("rb", buffering=0) as file:
        data = bytearray()
        while len(data) < size and (piece := file.read(size - len(data))):
            data += piece
    return bytes(data)


def sync(client, script, command=0, value=0):
    """The host's clock."""
    with connect(client) as link:
        link.sendall(sync_tag(script.key) + struct.pack("<Bq", command, value))
        return struct.unpack("<q", read(link, 8))[0]


def start(client, script, after_ns=0):
    zero = sync(client, script) + after_ns
    sync(client, script, 1, zero)
    return zero
