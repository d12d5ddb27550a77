"""The agent's log: a header and fixed-size records, as log.c writes them."""

from enum import IntEnum, auto

import numpy as np
from numpy.typing import NDArray

from tracemix.traces.table import Mask

Records = NDArray[np.void]

HEADER_BYTES = 4096
HEADER = np.dtype([(name, "<i8") for name in ("head", "tail", "capacity", "lost", "read", "written", "execs")])
RECORD = np.dtype(
    [("op", "<i4"), ("tid", "<i4")] + [(name, "<i8") for name in ("t", "resource", "dur", "amount", "offset", "clock")]
)
"""`clock` is the thread's CPU clock at the record's end."""
TEXT_START = 24
"""A text takes the place of the last four fields, in as many records as it needs."""


class Op(IntEnum):
    """What a record says. Zero is a record that its thread never finished writing."""

    CPU = auto()  # offset: how long the thread slept, somewhere inside the burst
    OPEN = auto()
    READ = auto()
    WRITE = auto()
    SYNC = auto()
    CLOSE = auto()
    DELETE = auto()
    CONNECT = auto()
    WOKE = auto()  # a burst starts here, for the case that the thread never reports its end
    FOUND = auto()  # the agent follows this thread from here on, and did not before
    SAMPLE = auto()  # a thread's CPU clock, read from outside the thread
    HOLD = auto()  # the process stood at the gate
    IGNORE = auto()  # the thread is Frida's
    PROCESS = auto()  # the first thread of a forked process
    ROUND_TRIP = auto()
    MAPPED = auto()  # bytes of mapped files that were resident
    NAME = auto()  # text: a file's path, or a peer's address in hexadecimal
    MORE = auto()  # the text goes on


class Sort(IntEnum):
    """What a descriptor is; the low bits of `resource`."""

    OTHER = 0
    FILE = 1
    FOLDER = 2
    TCP = 3
    UDP = 4
    CHANNEL = 5  # a pipe, terminal, eventfd or Unix socket: writing to it wakes somebody


SORT_BITS = 7


def make_records(op: Op, **fields: object) -> Records:
    """Records that are made outside the agent, one for each element of `tid`."""
    records = np.zeros(np.size(np.asarray(fields["tid"])), RECORD)
    records["op"] = op
    for name, values in fields.items():
        records[name] = values
    return records


def has_op(records: Records, *ops: Op) -> Mask:
    found: Mask = records["op"] == ops[0] if len(ops) == 1 else np.isin(range(len(Op) + 1), ops)[records["op"]]
    return found
