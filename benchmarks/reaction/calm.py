"""Tells when the machine is at its usual speed. On a shared cache, other tenants can slow a program by half."""

import lzma
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness import Cost

TOLERANCE = 1.06
PATIENCE_S = 8
TRIES = 5


class Calm:
    """Times a fixed job that depends on the cache, and compares with the fastest tenth of all its times."""

    def __init__(self, site: Path) -> None:
        self._text = b"".join(path.read_bytes() for path in sorted(site.glob("text/*")))[:1_200_000]
        self._times = [self._time() for _ in range(40)]

    def _time(self) -> float:
        start = time.perf_counter()
        lzma.compress(self._text, preset=1)
        return time.perf_counter() - start

    def holds(self) -> bool:
        self._times.append(self._time())
        return self._times[-1] <= TOLERANCE * sorted(self._times)[len(self._times) // 10]

    def wait(self) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while not self.holds() and time.monotonic() < deadline:
            time.sleep(0.1)

    def around(self, job: Callable[[], Cost]) -> tuple[float, Cost]:
        """The longer of the fixed job's times before and after `job`, and what `job` gave."""
        before, cost = self._time(), job()
        return max(before, self._time()), cost

    def throughout(self, job: Callable[[], None]) -> None:
        """Do `job` again if the machine was not calm when it ended."""
        for _ in range(TRIES):
            self.wait()
            job()
            if self.holds():
                return
