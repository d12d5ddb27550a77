"""Runs a command under a cap on memory and CPU time, so that a missing limit fails a test and not the computer."""

import sys
import tempfile
from contextlib import suppress

import psutil

from tests.conftest import Finished

MOST_BYTES = 10**9
MOST_CPU_S = 30


def capped(*words):
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        process = psutil.Popen([sys.executable, "-m", "tracemix", *words], stdout=out, stderr=err)
        try:
            while process.poll() is None:
                assert process.memory_info().rss < MOST_BYTES, "it passed the cap on memory"
                assert sum(process.cpu_times()[:2]) < MOST_CPU_S, "it passed the cap on CPU time"
                with suppress(psutil.TimeoutExpired):
                    process.wait(0.02)
        finally:
            if process.poll() is None:
                process.kill()
                process.wait()
        out.seek(0)
        err.seek(0)
        return Finished(process.returncode, out.read(), err.read())
