"""Watches a replay from outside: the kernel's time stamps of its calls, and its CPU clock. Needs root."""

import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.harness import TRACEMIX


@contextmanager
def kernel_times(event: str, condition: str) -> Iterator[list[float]]:
    """A list that gets, once the block ends, the monotonic time in seconds of each matching ftrace event."""
    times: list[float] = []
    with tempfile.TemporaryDirectory() as mount:
        subprocess.run(["mount", "-t", "tracefs", "none", mount], check=True)
        instance = Path(mount, "instances", f"tracemix-benchmark-{os.getpid()}")
        try:
            instance.mkdir()
            (instance / "trace_clock").write_text("mono")
            (instance / "events" / event / "filter").write_text(condition)
            (instance / "events" / event / "enable").write_text("1")
            yield times
            (instance / "tracing_on").write_text("0")
            times += map(float, re.findall(r" (\d+\.\d{6}): ", (instance / "trace").read_text()))
        finally:
            instance.rmdir()
            subprocess.run(["umount", mount], check=True)


def process_cpu_s(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)


@dataclass(frozen=True)
class Watched:
    summary: dict[str, Any]
    zero_s: float
    launched_s: float
    engine_cpu_s: float


def watch_replay(trace: Path, length_s: float, *options: str) -> Watched:
    """Replay on this computer, reading the engine's CPU clock at time zero and `length_s` later."""
    folder = Path(tempfile.mkdtemp(dir=trace.parent))
    command = [*TRACEMIX, "replay", trace, "-o", folder, "--device", "local", "--json", f"--window={length_s + 0.2}s"]
    launched = time.monotonic()
    with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        result = folder / "results" / "result.json"
        while not result.exists():
            assert process.poll() is None, "the replay did not start"
            time.sleep(0.01)
        zero = json.loads(result.read_bytes())["zero_ns"] / 1e9
        engine = next(child.pid for child in psutil.Process(process.pid).children() if child.name() == "java")
        time.sleep(max(0, zero - 0.002 - time.monotonic()))
        before = process_cpu_s(engine)
        time.sleep(zero + length_s - time.monotonic())
        used = process_cpu_s(engine) - before
        summary = json.loads(process.communicate()[0])
    assert summary["status"] == "ok", summary
    return Watched(summary, zero, launched, used)


def distances_ms(seen: list[float], planned_s: np.ndarray) -> np.ndarray:
    """How far each event is from its schedule. Time zero is where the most punctual of the first 20 puts it."""
    assert len(seen) == len(planned_s), f"{len(seen)} events for {len(planned_s)} actions"
    offsets = np.array(seen) - planned_s
    return np.abs(offsets - offsets[:20].min()) * 1e3
