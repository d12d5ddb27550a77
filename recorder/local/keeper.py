"""A process that holds a recording's memory, and starts a rescue if the recorder is killed."""

import os
import pickle
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from tracemix.recorder.agent.log import Records
from tracemix.recorder.local.counters import Bytes
from tracemix.recorder.local.gate import Hold
from tracemix.recorder.local.shared_log import SharedLog

# A shell waits at no cost. Its input ends without a line only if the recorder has died or given up.
_WAIT = 'read line || { read uptime idle < /proc/uptime; exec "$@" "$uptime"; }'


@dataclass(frozen=True)
class Ended:
    """All that the recorder knows of a program beside its log."""

    pid: int
    start: int
    end: int
    exit_code: int
    interrupted: bool
    samples: Records
    counted: Bytes | None
    holds: list[Hold]


@dataclass(frozen=True)
class Seen:
    """What the recorder has newly learnt from outside the program. `members` maps ids to times of creation."""

    members: dict[int, float]
    holds: list[Hold]
    samples: Records


class Keeper:
    """`rescue` is a command, which gets the arguments of `rescue_program` added."""

    def __init__(self, shared: SharedLog, rescue: Sequence[str], app: str, start: int) -> None:
        self._journal = open(os.memfd_create("tracemix-journal"), "wb", buffering=0)  # noqa: SIM115
        self._has_ended = False
        kept = (shared.fd, self._journal.fileno())
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _WAIT, "tracemix-keeper", *rescue, *map(str, (*kept, app, start))],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=kept,
            start_new_session=True,
        )

    def note(self, news: Seen | Ended) -> None:
        if isinstance(news, Ended) or news.members or news.holds or len(news.samples):
            self._journal.write(pickle.dumps(news))
        self._has_ended |= isinstance(news, Ended)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        """A signal that interrupts the writing leaves it to the rescue, which before `Ended` would end this process."""
        needs_rescue = self._has_ended and isinstance(error, KeyboardInterrupt)
        with self._journal:
            self._process.communicate(b"" if needs_rescue else b"\n")


def read_journal(fd: int) -> Iterator[Seen | Ended]:
    with open(fd, "rb") as journal, suppress(EOFError, pickle.UnpicklingError):
        journal.seek(0)
        while True:
            yield pickle.load(journal)
