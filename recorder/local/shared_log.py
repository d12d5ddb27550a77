"""The memory that all recorded processes log into. It outlives their exit, exec or death."""

import mmap
import os
import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from tracemix.recorder.agent.log import HEADER, HEADER_BYTES, RECORD, Records

MAX_RECORDS = 2**25


def own_path(fd: int) -> str:
    """Where other processes open one of this process's descriptors."""
    return f"/proc/{os.getpid()}/fd/{fd}"


class SharedLog:
    """Takes memory only as it fills, and leaves no file."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._fd = os.memfd_create("tracemix-log")
        os.ftruncate(self._fd, HEADER_BYTES + capacity * RECORD.itemsize)
        memory = self._memory = mmap.mmap(self._fd, 0)
        self._header = np.frombuffer(memory, HEADER, 1)
        self._records = np.frombuffer(memory, RECORD, capacity, HEADER_BYTES)
        self.path = own_path(self._fd)

    def counter(self, name: str) -> int:
        return int(self._header[name][0])

    def records(self) -> Records:
        return self._records[: self.counter("head")]

    def take(self, before: Records, after: Records) -> Records:
        """The records between others, giving back the log's own memory."""
        records = np.concatenate([before, self.records(), after])
        self._memory.madvise(mmap.MADV_REMOVE)
        return records

    def is_mapped_by(self, pid: int) -> bool:
        with suppress(OSError):
            maps = Path(f"/proc/{pid}/maps").read_bytes()
            return re.search(rb" %d +/memfd:tracemix-log" % os.fstat(self._fd).st_ino, maps) is not None
        return False

    def close(self) -> None:
        os.close(self._fd)
