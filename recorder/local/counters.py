"""What the kernel counted for a process, and how much of it the agent did not see."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tracemix.traces.units import format_bytes

# The loader reads the head of each library without libc.
LOADER_BYTES_A_PROGRAM = 64 * 1024
LARGE_BYTES = 128 * 1024
LARGE_SHARE = 0.02
LARGE_MAPPED_BYTES = 28 * 2**20
LIBRARY_BYTES_A_PROGRAM = 2 * 2**20


class Bytes(NamedTuple):
    read: int = 0
    written: int = 0

    def less(self, *others: "Bytes") -> "Bytes":
        return Bytes(*(max(0, own - sum(rest)) for own, *rest in zip(self, *others, strict=True)))


def parse_io(text: bytes) -> Bytes:
    """The first two lines of /proc/PID/io, which include the children that the process has waited for."""
    return Bytes(*map(int, text.split()[1:4:2]))


def io_of(pid: int) -> Bytes:
    with suppress(OSError):
        return parse_io(Path(f"/proc/{pid}/io").read_bytes())
    return Bytes()


def gap_notes(unseen: Bytes, seen: Bytes, mapped: int, programs: int) -> list[str]:
    """A sentence for each gap that is large."""
    allowed = Bytes(LARGE_BYTES + LOADER_BYTES_A_PROGRAM * programs, LARGE_BYTES)
    notes = [
        f"The kernel counted {format_bytes(missing)} {verb} that the trace lacks ({missing / (missing + known):.0%}): "
        "the program makes raw system calls, or starts programs that Frida cannot enter."
        for verb, missing, known, least in zip(Bytes._fields, unseen, seen, allowed, strict=True)
        if missing > max(least, LARGE_SHARE * known)
    ]
    if mapped > max(LARGE_MAPPED_BYTES + LIBRARY_BYTES_A_PROGRAM * programs, LARGE_SHARE * sum(seen)):
        notes.append(
            f"The program touched {format_bytes(mapped)} of mapped files, libraries and shared memory. "
            "The trace holds that as CPU, not as reads or writes."
        )
    return notes
