"""Runs scripted apps under the recorder, all at once, and keeps each trace with its true events."""

import importlib
import json
import multiprocessing
import os
import random
import sys
import time
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.events.server import Server
from tracemix.traces.file import read_trace, write_trace
from tracemix.traces.table import Source, Trace, concat, make_trace, sources_for
from tracemix.traces.units import SECOND

LOGGED_BY_ANDROID = {
    "alarm": "alarm",
    "job": "job",
    "foreground": "foreground",
    "screen": "screen",
    "request": "location",
}
"""The events that a phone's own logs would hold, and the kinds of their rows."""
STAGGER_S = 0.4


def take(group: str, name: str, seed: int, seconds: float) -> Trace:
    """One app's trace. `details["truth"]` lists the time and kind of each outside event."""
    from tracemix.recorder.local import record_program

    server = Server(f"server{name}{seed}")
    command = [sys.executable, "-m", "benchmarks.events.kit", group, name, str(seed), str(seconds), str(server.port)]
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}
    reading, writing = os.pipe()
    with TemporaryDirectory() as folder, open(reading) as printed:
        with open(writing, "w") as output:
            recording = record_program(command, env=environment, cwd=folder, stdout=output, app=name)
        logged = [*map(json.loads, printed), *server.events]
    if recording.exit_code:
        raise RuntimeError(f"{name} ended with {recording.exit_code}")
    # The app's exit is no event, and nor is what it expected after that.
    end = int(seconds * SECOND) - SECOND // 10
    trace = recording.trace.where(recording.trace.ints("t_ns") < end)
    events = sorted((t - recording.zero_monotonic_ns, *rest) for t, *rest in logged)
    events = [event for event in events if event[0] < end]
    truth = [(t, kind) for t, kind, *_ in events if kind != "request"]
    return _with_android_rows(trace, events, random.Random(seed)).with_meta(details={"truth": truth})


def _with_android_rows(trace: Trace, events: list[tuple[int, str, float, float]], rng: random.Random) -> Trace:
    """Android logs an event a moment before the app handles it, and on no thread of the app."""
    logged = [event for event in events if event[1] in LOGGED_BY_ANDROID]
    columns = {
        "t_ns": [max(0, t - rng.randrange(SECOND // 30)) for t, *_ in logged],
        "kind": [LOGGED_BY_ANDROID[kind] for _, kind, *_ in logged],
        "dur_ns": [min(int(seconds * SECOND), trace.meta.duration_ns - t) for t, _, seconds, _ in logged],
        "amount": [int(interval * SECOND) for *_, interval in logged],
        "app": trace.names("app")[0],
        "thread": "android",
    }
    sources = trace.meta.sources | sources_for({*LOGGED_BY_ANDROID.values()}, Source("script"))
    return concat([trace, make_trace(columns, trace.meta)], trace.with_meta(sources=sources).meta)


def _take_into(path: Path, *arguments: object) -> None:
    write_trace(take(*arguments), path)


def takes(group: str, seeds: Iterable[int], seconds: float, folder: Path) -> list[Trace]:
    """Every app of the group with every seed. What `folder` already holds is not recorded again."""
    names = importlib.import_module(f"benchmarks.events.{group}").APPS
    wanted = {folder / f"{name}-{seed}-{seconds:g}s.parquet": (name, seed) for seed in seeds for name in names}
    folder.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(len(wanted), multiprocessing.get_context("fork")) as pool:
        running = []
        for path, (name, seed) in wanted.items():
            if not path.exists():
                running.append(pool.submit(_take_into, path, group, name, seed, seconds))
                time.sleep(STAGGER_S)
        for one in running:
            one.result()
    return [read_trace(path) for path in wanted]
