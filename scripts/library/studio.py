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

from tracemix.traces.events import with_sequences
from tracemix.traces.file import read_trace
from tracemix.traces.labels import anonymise
from tracemix.traces.table import Trace
from tracemix.traces.units import SECOND

NOT_A_PHONE = "Recorded on a Linux computer with a script in place of the user. It is not a phone app's trace."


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
        if self.process.wait() and not failure:
            raise subprocess.CalledProcessError(self.process.returncode, self.process.args)

    def trace(self) -> Trace:
        return read_trace(self._path)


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


def entry(trace: Trace, name: str, seed: int, description: str, origin: str, notes: Sequence[str] = ()) -> Trace:
    """The trace under its library name, without real names, and with its sequences detected afresh."""
    rows = trace.actions
    blank = trace.with_columns(
        app=rows["app"].cat.set_categories([name]).fillna(name),
        sequence=np.full(len(trace), -1, np.int32),
        anchor=rows["anchor"].where(np.zeros(len(trace), bool), ""),
    )
    details = {"description": description, "script": f"scripts/library/{name}.py", "seed": seed}
    return with_sequences(anonymise(blank)).with_meta(origin=origin, notes=[NOT_A_PHONE, *notes], details=details)
