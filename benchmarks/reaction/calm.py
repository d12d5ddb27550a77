"""Tells how fast a machine's other tenants empty the cache that it shares with them, which can double a run's time."""

import os
import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np

PROBE_BYTES = 8 << 20
LINE_BYTES = 64
# About as long as a thread waits for its turn on a shared core.
GAP_S = 0.004
READS = 8
PATIENCE_S = 15
TRIES = 5

Result = TypeVar("Result")


class Calm:
    """The probe reads the same memory before and after a gap. Calm is the quickest fifth of its times so far."""

    def __init__(self) -> None:
        self._memory = np.ones((PROBE_BYTES // LINE_BYTES, LINE_BYTES), np.uint8).ravel()
        self._places = np.random.default_rng(1).permutation(np.arange(0, PROBE_BYTES, LINE_BYTES))
        self._history: list[float] = []
        for _ in range(100):
            self.probe()

    def probe(self) -> float:
        """Nanoseconds for each line that is read again."""
        cores, spent = os.sched_getaffinity(0), 0.0
        for core in (0, 1):
            os.sched_setaffinity(0, {core})
            self._read(), self._read()
            for _ in range(READS):
                until = time.perf_counter() + GAP_S
                while time.perf_counter() < until:
                    continue
                spent += self._read()
        os.sched_setaffinity(0, cores)
        self._history.append(1e9 * spent / (2 * READS * len(self._places)))
        return self._history[-1]

    def _read(self) -> float:
        start = time.thread_time()
        self._memory.take(self._places)
        return time.thread_time() - start

    def _is_calm(self, reading: float) -> bool:
        return bool(reading <= np.quantile(self._history, 0.2))

    def around(self, job: Callable[[], Result], patience_s: float = 0) -> tuple[float, Result]:
        """The mean of the probe before and after `job`, and what `job` gave. It waits that long for calm."""
        deadline = time.monotonic() + patience_s
        while not self._is_calm(before := self.probe()) and time.monotonic() < deadline:
            continue
        result = job()
        return (before + self.probe()) / 2, result

    def throughout(self, job: Callable[[], None]) -> None:
        """Do `job` again if the machine did not stay calm."""
        for _ in range(TRIES):
            if self._is_calm(self.around(job, PATIENCE_S)[0]):
                return
