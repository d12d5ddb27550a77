"""A process that holds a recording's memory, and starts a rescue if the recorder is killed."""

import os
import pickle
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from tracemix.recorder.agent.log import Records
from tracemix.recorder.local.gate import Hold
from tracemix.recorder.local.shared_log import SharedLog

# A shell waits at no cost. Its input ends without a line only if the recorder has died.
_WAIT = 'read line || { read uptime idle < /proc/uptime; exec "$@" "$uptime"; }'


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
        kept = (shared.fd, self._journal.fileno())
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _WAIT, "tracemix-keeper", *rescue, *map(str, (*kept, app, start))],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=kept,
            start_new_session=True,
        )

    def note(self, seen: Seen) -> None:
        if seen.members or seen.holds or len(seen.samples):
            self._journal.write(pickle.dumps(seen))

    def close(self) -> None:
        self._process.communicate(b"\n")
        self._journal.close()


def read_journal(fd: int) -> Iterator[Seen]:
    with open(fd, "rb") as journal, suppress(EOFError, pickle.UnpicklingError):
        journal.seek(0)
        while True:
            yield pickle.load(journal)
