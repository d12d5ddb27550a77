"""Gives each run the same memory and disk, whatever ran before it."""

import mmap
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

BACKED_BYTES = 4 << 30
PIN_EVERY_BYTES = 512 << 10


@contextmanager
def backed_memory() -> Iterator[None]:
    """Leaves free memory that is quick to use.

    A virtual machine hands free blocks of 2 MB back to its host within seconds, and their next use takes ten times as
    long. A block with one page in use stays, and the kernel gives out the rest of such blocks first.
    """
    with mmap.mmap(-1, BACKED_BYTES, mmap.MAP_PRIVATE) as memory:
        memory[:: mmap.PAGESIZE] = bytes(BACKED_BYTES // mmap.PAGESIZE)
        for start in range(0, BACKED_BYTES, PIN_EVERY_BYTES):
            memory.madvise(mmap.MADV_DONTNEED, start, PIN_EVERY_BYTES - mmap.PAGESIZE)
        yield


@contextmanager
def fresh_folder(parent: Path) -> Iterator[Path]:
    """A folder in a part of the disk of its own, since ext4 searches past all inodes that were lately deleted there."""
    subprocess.run(["chattr", "+T", parent], stderr=subprocess.DEVNULL)
    # The outer folder stays, or the next would take its place.
    folder = Path(tempfile.mkdtemp(dir=parent), "run")
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder)
