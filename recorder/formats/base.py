"""What every parser takes and returns, so that the files of one recording merge into one trace."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tracemix.traces.room import check_memory
from tracemix.traces.table import TEXT_DEFAULTS, Trace

log = logging.getLogger("tracemix")

UNNAMED = TEXT_DEFAULTS["app"]


@dataclass(frozen=True)
class Input:
    """One file, already out of its zip or gzip. `head` and `text` are its first 256 kB."""

    path: Path
    name: str
    head: bytes
    text: str


@dataclass(frozen=True)
class Clock:
    """What each clock that the file knows showed at the trace's time zero.

    `local_ns` is the phone's wall clock read as if it were UTC. Where the file prints no year
    (take 2000) or no date at all (take 1970-01-01), `lacks` says so.
    """

    boot_ns: int | None = None
    utc_ns: int | None = None
    local_ns: int | None = None
    lacks: Literal["year", "date"] | None = None


@dataclass
class Parsed:
    """One source of a recording, with real names in `resource` and `thread`.

    The `app` column holds a package name, `uid_app(uid)` where only the uid is known, "" for rows
    of no one app (the screen, GPS without a uid), and `UNNAMED` in a file that names no apps.
    """

    format: str
    trace: Trace
    clock: Clock = Clock()
    uids: dict[str, int] = field(default_factory=dict)  # by package; never stored in the trace
    understood: int = 0
    unknown: int = 0
    unit: str = "lines"  # what `understood` and `unknown` count
    first_unknown: int | None = None  # its number, counted from 1
    cut_off: bool = False
    figures: dict[str, int | float] = field(default_factory=dict)  # totals to check, no names
    rank: int = 50  # where two sources hold one kind at one time, the higher rank is kept
    whole_phone: bool = True  # False: it says nothing about apps that it does not hold
    exported: bool = False  # it was a trace before, and its metadata is complete


@dataclass(frozen=True)
class Options:
    """What a user can tell a parser beyond the file."""

    phone_addresses: tuple[str, ...] = ()


@dataclass(frozen=True)
class Format:
    """A kind of file. `parse` gets every input that `recognises` took, and may find several
    sources in one file (a bug report) or one source in several (strace -ff)."""

    name: str
    recognises: Callable[[Input], bool]
    parse: Callable[[Sequence[Input], Options], list[Parsed]]


def uid_app(uid: int) -> str:
    """The name of an app of which only the uid is known."""
    return f"uid:{uid}"


def check_import_memory(name: str, needed: int) -> None:
    check_memory(needed, f"{name} is too long to hold", "Import a part of it.")


class Progress:
    """Logs how far a long read has come, every few seconds; a short one stays silent."""

    def __init__(self, name: str, total: int, every_s: float = 2.0) -> None:
        self._name = name
        self._total = max(total, 1)
        self._every_s = every_s
        self._last = time.monotonic()

    def at(self, done: int) -> None:
        now = time.monotonic()
        if now - self._last >= self._every_s:
            self._last = now
            log.info("Reading %s: %d%%", self._name, min(100, 100 * done // self._total))
