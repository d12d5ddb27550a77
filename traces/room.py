"""How much a file may grow as it is read, and whether a job fits into memory."""

import psutil

from tracemix.errors import UserError
from tracemix.traces.units import format_bytes


class TooLarge(UserError):
    """Input past a limit of size, which a reader must not skip as it may skip a damaged part."""


def most_unpacked(size: int) -> int:
    """The bytes that a compressed file of `size` may hold."""
    return size * 500 + 10**8


def check_memory(needed: int, cause: str, remedy: str) -> None:
    if needed > (free := psutil.virtual_memory().available):
        raise TooLarge(cause, f"It needs {format_bytes(needed)} of memory, and {format_bytes(free)} is free. {remedy}")
