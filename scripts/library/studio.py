"""What the recordings share: the recorder as a child process, and turning its trace into a library entry."""

import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from tracemix.traces.events import redetected
from tracemix.traces.events.rows import covered
from tracemix.traces.file import read_trace
from tracemix.traces.labels import anonymise
from tracemix.traces.library import ADDED
from tracemix.traces.table import Trace, concat, make_trace
from tracemix.traces.units import SECOND

NOT_A_PHONE = "Recorded on a Linux computer with a script in place of the user. It is not a phone app's trace."
LOCK_TAIL_NS = 20_000_000
HURRIED = "Its wakings come faster than on a phone, to keep the recording short: set `background` in the profile."


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="tracemix-library-") as folder:
        yield Path(folder)


class Take:
    """One run of `tracemix record`. Whatever drives and serves the program stays outside the recording."""

    def __init__(self, command: Sequence[object], folder: Path, **streams: Any) -> None:
        self._path = folder / "take.parquet"
        record = [sys.executable, "-m", "tracemix", "record", "--keep-names", "-o", self._path, "--"]
        self.process = subprocess.Popen([str(word) for word in (*record, *command)], cwd=folder, **streams)

    def __enter__(self) -> "Take":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:
            self.process.terminate()
        if self.process.stdin:
            self.process.stdin.close()
        if self.process.wait() and not failure:
            raise subprocess.CalledProcessError(self.process.returncode, self.process.args)

    def tell(self, text: str) -> None:
        """Type into the program, whose `stdin` must be a pipe."""
        assert self.process.stdin is not None
        self.process.stdin.write(text.encode())
        self.process.stdin.flush()

    def trace(self) -> Trace:
        return read_trace(self._path)


def on_cue(commands: str, count: int, period_s: float) -> Trace:
    """Record a shell that runs `commands` once in each period, with their number in `$cue`."""
    with scratch() as folder:
        with Take(
            ["sh", "-ec", f"while read cue; do : >>cues; {commands}\ndone"], folder, stdin=subprocess.PIPE
        ) as take:
            start = time.monotonic() + 5
            for cue in range(count):
                sleep_until(start + cue * period_s)
                take.tell(f"{cue}\n")
        trace = take.trace()
    # The recorder cuts out the time that it holds each new program, which would shorten the periods.
    t, cues = trace.ints("t_ns"), np.array(times_of(trace, "file_open", "/cues"))
    number = np.searchsorted(cues, t, side="right") - 1
    trace = trace.with_columns(t_ns=t - cues[number] + number * round(period_s * SECOND))
    is_cue = trace.actions["resource"].str.endswith("/cues").to_numpy(bool)
    return excerpt(trace.where((number >= 0) & ~is_cue), 0, count * period_s)


def sleep_until(moment: float) -> None:
    time.sleep(max(0.0, moment - time.monotonic()))


def version_of(*command: str) -> str:
    text = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    return re.findall(r"\d+(?:\.\d+)+", text)[0]


def times_of(trace: Trace, kind: str, resource: str) -> list[int]:
    """When the actions of one kind began, on the resources whose real name holds `resource`."""
    named = trace.actions["resource"].str.contains(resource, regex=False).to_numpy(bool)
    return [int(t) for t in trace.ints("t_ns")[trace.is_kind(kind) & named]]


def excerpt(trace: Trace, start_ns: int, seconds: float) -> Trace:
    """The actions that lie wholly in the span, on a clock that starts with it."""
    t, length = trace.ints("t_ns") - start_ns, round(seconds * SECOND)
    inside = (t >= 0) & (t + trace.ints("dur_ns") <= length)
    return trace.with_columns(t_ns=t).where(inside).with_meta(duration_ns=length)


def with_rows(trace: Trace, kind: str, **columns: Any) -> Trace:
    """Add rows that a computer's program cannot produce. Their source says so."""
    meta = trace.with_meta(sources={**trace.meta.sources, kind: ADDED}).meta
    return concat([trace, make_trace({"kind": kind, **columns}, meta)], meta)


def wakings(trace: Trace) -> pd.DataFrame:
    """`t_ns`, `dur_ns` and `thread` of each sequence that uses a file or the network, up to its last such action."""
    trace = redetected(trace)
    rows = trace.actions.assign(end=trace.ints("t_ns") + trace.ints("dur_ns"))
    ends = rows[~trace.is_kind("cpu")].groupby("sequence")["end"].max()
    firsts = rows.groupby("sequence").first().loc[ends.index]
    return firsts.assign(dur_ns=ends - firsts["t_ns"])[["t_ns", "dur_ns", "thread"]]


def in_background(trace: Trace) -> Trace:
    """Never in the foreground, with a wake lock over each waking, and without the idle loop's CPU between those."""
    locks = wakings(trace)
    locks["dur_ns"] += LOCK_TAIL_NS
    starts = locks["t_ns"].to_numpy()
    trace = trace.where(covered(starts, starts + locks["dur_ns"].to_numpy(), trace.ints("t_ns")))
    return with_rows(with_rows(trace, "wakelock", resource="partial/w1", **locks), "foreground", t_ns=[])


def entry(trace: Trace, name: str, seed: int, description: str, origin: str, notes: Sequence[str] = ()) -> Trace:
    """The trace under its library name, and without real names."""
    trace = trace.with_columns(app=pd.Categorical([name] * len(trace)))
    details = {"description": description, "script": f"scripts/library/{name}.py", "seed": seed}
    return redetected(anonymise(trace)).with_meta(origin=origin, notes=[NOT_A_PHONE, *notes], details=details)
