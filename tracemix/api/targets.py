"""Chooses the device that a run uses, and wires the recorder to it where the run is recorded from outside."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

import numpy as np

from tracemix.errors import UserError
from tracemix.replayer.local import LocalTarget
from tracemix.replayer.target import Target
from tracemix.traces.events import with_sequences
from tracemix.traces.file import read_trace, write_trace
from tracemix.traces.labels import anonymise
from tracemix.traces.table import STATE_KINDS, Trace, make_trace

LOCAL = "local"
RESULTS = "results"
# In the results folder: the outside recording as it was made, with its time zero on the engine's clock.
RECORDING = "recording.parquet"


@dataclass(frozen=True)
class Placement:
    """Where and how a run takes place."""

    device: str | None = None
    host: str | None = None
    network: Literal["wifi", "cellular"] | None = None
    unplugged: bool = False
    adb_reverse: bool = False
    record: bool = False
    scratch: Path | None = None


@contextmanager
def open_target(placement: Placement, folder: Path) -> Iterator[Target]:
    """The target for a run that is kept in `folder`, which need not exist yet."""
    if placement.device != LOCAL:
        if placement.scratch:
            raise UserError("--scratch is for --device local", "A phone keeps the dummy files in the app's storage.")
        from tracemix.api.phone_target import open_phone_target

        with open_phone_target(placement, folder) as target:
            yield target
        return
    for name in ("network", "unplugged", "adb_reverse"):
        if getattr(placement, name):
            raise UserError(f"--{name.replace('_', '-')} is for a phone", "Leave it out with --device local.")
    scratch = placement.scratch or folder
    if not placement.record:
        yield LocalTarget(scratch, placement.host)
        return
    if sys.platform != "linux":
        raise UserError("--record on this computer needs Linux", "Leave it out: the engine's own log is then used.")
    from tracemix.recorder.local import record_program

    def run_recorded(command: Sequence[str], environment: dict[str, str], output: IO[bytes]) -> int:
        recording = record_program(command, env=environment, stdout=output, stderr=output, app="tracemix")
        keep_recording(recording.trace, recording.zero_monotonic_ns, folder / RESULTS)
        return recording.exit_code

    yield LocalTarget(scratch, placement.host, run_recorded)


def keep_recording(trace: Trace, zero_ns: int, results: Path) -> None:
    """Store an outside recording of the engine, whose time zero is `zero_ns` on the engine's clock."""
    write_trace(anonymise(trace).with_meta(details={"zero_ns": zero_ns}), results / RECORDING)


def observed_between(results: Path, zero_ns: int, duration_ns: int) -> Trace | None:
    """The part of a kept recording from the run's time zero to its end. Bursts and states are cut at both."""
    if not (results / RECORDING).exists():
        return None
    whole = read_trace(results / RECORDING)
    start = whole.ints("t_ns") + (whole.meta.details["zero_ns"] - zero_ns)
    length = whole.ints("dur_ns")
    begin, end = start.clip(0, duration_ns), (start + length).clip(0, duration_ns)
    spread = whole.is_kind("cpu", "frames") | whole.is_sampled()
    inside = (start >= 0) & (start <= duration_ns) | (spread | whole.is_kind(*STATE_KINDS)) & (end > begin)
    # The engine's traffic outside the run is only a few clock readings, so a network sample at an edge counts whole.
    share = np.where(spread & ~whole.is_kind("net_send", "net_recv") & (length > 0), (end - begin) / length.clip(1), 1)
    columns = whole.actions.assign(t_ns=begin, dur_ns=end - begin, amount=np.rint(whole.ints("amount") * share))
    meta = whole.with_meta(duration_ns=duration_ns, details={}).meta
    return with_sequences(make_trace(columns[inside].assign(sequence=-1, anchor=""), meta))
