"""Tells when the machine is at its usual speed. On a shared cache, other tenants can slow a program by half."""

import lzma
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

TOLERANCE = 1.06
PATIENCE_S = 4
TRIES = 3

Result = TypeVar("Result")


class Calm:
    """Times two jobs that share a core and depend on its cache, and compares with the fastest tenth of all times."""

    def __init__(self, site: Path) -> None:
        self._text = b"".join(path.read_bytes() for path in sorted(site.glob("text/*")))[:1_200_000]
        self._pool = ThreadPoolExecutor(2, initializer=os.sched_setaffinity, initargs=(0, {0}))
        self._times = [self._time() for _ in range(40)]

    def _time(self) -> float:
        start = time.perf_counter()
        list(self._pool.map(lambda text: lzma.compress(text, preset=1), [self._text] * 2))
        return time.perf_counter() - start

    def _slowness(self) -> float:
        self._times.append(self._time())
        return self._times[-1] / sorted(self._times)[len(self._times) // 10]

    def run(self, job: Callable[[], Result], tries: int = TRIES) -> Result:
        """The result of the first try that began and ended on a calm machine, or else of the last."""
        for _ in range(tries):
            deadline = time.monotonic() + PATIENCE_S
            while (before := self._slowness()) > TOLERANCE and time.monotonic() < deadline:
                pass
            result = job()
            if max(before, self._slowness()) <= TOLERANCE:
                break
        return result
