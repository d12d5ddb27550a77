"""The processes of a recording, seen from outside: which live, their threads' CPU clocks, and ending them."""

import os
import signal
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import psutil

from tracemix.recorder.agent.log import Op, Records, make_records
from tracemix.recorder.local.gate import boot_ns

NO_SAMPLES = make_records(Op.SAMPLE, tid=[])
# The kernel gives a birth in steps of 10 ms.
BIRTH_MARGIN_NS = 20_000_000


def _read(path: str) -> bytes:
    """Twice as quick as pathlib, and the recorded program shares the cores."""
    fd = os.open(path, os.O_RDONLY)
    try:
        return os.read(fd, 65536)
    finally:
        os.close(fd)


def was_born_at(pid: int, t_ns: int) -> bool:
    """The one mark of an orphan that is between an exec and the gate."""
    with suppress(OSError):
        ticks = int(_read(f"/proc/{pid}/stat").rpartition(b")")[2].split()[19])
        return abs(t_ns - ticks * 10**9 // os.sysconf("SC_CLK_TCK")) < BIRTH_MARGIN_NS
    return False


class Family:
    """A process and its descendants, including those that their parents have left behind."""

    def __init__(self, root: int) -> None:
        self.living: dict[int, psutil.Process] = {}
        self.last_alive = boot_ns()
        self._samples: list[Records] = []
        self._clocks: dict[int, tuple[int, int]] = {}
        self._resting: dict[int, tuple[int, int, int, int]] = {}
        self.adopt([root])

    def adopt(self, pids: Iterable[int]) -> None:
        for pid in set(pids) - self.living.keys():
            with suppress(psutil.Error):
                self.living[pid] = psutil.Process(pid)

    def is_child(self, pid: int) -> bool:
        with suppress(psutil.Error):
            return psutil.Process(pid).ppid() in self.living
        return False

    def look(self, entered: set[int], ignored: set[int], held: set[int]) -> Records:
        """New samples of every thread. The agent announces children of `entered` processes; others' are looked up."""
        samples: list[tuple[int, int, int, int]] = []
        for pid in list(self.living):
            tids = self._threads(pid)
            if not tids:
                del self.living[pid]
                continue
            self.last_alive = boot_ns()
            for tid in () if pid in held else set(tids) - ignored:
                with suppress(OSError):
                    samples += self._sample(pid, tid)
                    if pid not in entered:
                        self.adopt(map(int, _read(f"/proc/{pid}/task/{tid}/children").split()))
        if not samples:
            return NO_SAMPLES
        tids_, times, clocks, queued = zip(*samples, strict=True)
        self._samples.append(make_records(Op.SAMPLE, tid=tids_, t=times, clock=clocks, offset=queued))
        return self._samples[-1]

    def _threads(self, pid: int) -> list[int]:
        with suppress(OSError, psutil.Error):
            tids = [int(name) for name in os.listdir(f"/proc/{pid}/task")]
            if len(tids) > 1 or self.living[pid].status() != psutil.STATUS_ZOMBIE:
                return tids
        return []

    def _sample(self, pid: int, tid: int) -> list[tuple[int, int, int, int]]:
        """Of a thread's rest only the last sample is kept."""
        clock, queued = map(int, _read(f"/proc/{pid}/task/{tid}/schedstat").split()[:2])
        sample = (tid, boot_ns(), clock, queued)
        if self._clocks.get(tid) == (clock, queued):
            self._resting[tid] = sample
            return []
        self._clocks[tid] = (clock, queued)
        return [self._resting.pop(tid), sample] if tid in self._resting else [sample]

    def samples(self) -> Records:
        return np.concatenate([NO_SAMPLES, *self._samples])

    def send(self, number: signal.Signals) -> None:
        for process in self.living.values():
            with suppress(psutil.Error):
                process.send_signal(number)
