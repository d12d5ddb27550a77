"""The memory that all recorded processes log into. It outlives their exit, exec or death."""

import mmap
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Self

import numpy as np

from tracemix.recorder.agent.log import HEADER, HEADER_BYTES, RECORD, Records

MAX_RECORDS = 2**25


def own_path(fd: int) -> str:
    """Where other processes open one of this process's descriptors."""
    return f"/proc/{os.getpid()}/fd/{fd}"


class SharedLog:
    """Takes memory only as it fills, and leaves no file."""

    @classmethod
    def new(cls, capacity: int) -> Self:
        fd = os.memfd_create("tracemix-log")
        os.ftruncate(fd, HEADER_BYTES + capacity * RECORD.itemsize)
        return cls(fd)

    def __init__(self, fd: int) -> None:
        self.fd = fd
        memory = self._memory = mmap.mmap(fd, 0)
        self._header = np.frombuffer(memory, HEADER, 1)
        self._records = np.frombuffer(memory, RECORD, offset=HEADER_BYTES)
        self.capacity = len(self._records)
        self.path = own_path(self.fd)

    def counter(self, name: str) -> int:
        return int(self._header[name][0])

    def records(self) -> Records:
        return self._records[: self.counter("head")]

    def take(self, before: Records, after: Records, *, keep: bool) -> Records:
        """The records between others. A log that is kept for a rescue is only unmapped, and still takes its memory."""
        records = np.concatenate([before, self.records(), after])
        self._memory.madvise(mmap.MADV_DONTNEED if keep else mmap.MADV_REMOVE)
        return records

    def is_mapped_by(self, pid: int) -> bool:
        with suppress(OSError):
            maps = Path(f"/proc/{pid}/maps").read_bytes()
            return re.search(rb" %d +/memfd:tracemix-log" % os.fstat(self.fd).st_ino, maps) is not None
        return False

    def close(self) -> None:
        os.close(self.fd)
