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
from tracemix.traces.table import BYTE_KINDS, STATE_KINDS, Trace, make_trace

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


def observed_between(results: Path, replayed: Trace, prepared_ns: int, zero_ns: int) -> Trace | None:
    """The part of a kept recording from the run's time zero to its end. Bursts and states are cut at both.

    The dummy files were complete at `prepared_ns`, which like `zero_ns` is on the engine's clock.
    """
    if not (results / RECORDING).exists():
        return None
    whole, duration_ns = read_trace(results / RECORDING), replayed.meta.duration_ns
    whole = _without_dummy_writes(whole, replayed, prepared_ns, zero_ns)
    start = whole.ints("t_ns") + (whole.meta.details["zero_ns"] - zero_ns)
    length = whole.ints("dur_ns")
    begin, end = start.clip(0, duration_ns), (start + length).clip(0, duration_ns)
    spread = whole.is_kind("cpu", "frames") | whole.is_sampled()
    inside = (start >= 0) & (start <= duration_ns) | (spread | whole.is_kind(*STATE_KINDS)) & (end > begin)
    # Once prepared, the engine moves next to no bytes outside the run, so a sample of bytes at an edge counts whole.
    share = np.where(spread & ~whole.is_kind(*BYTE_KINDS) & (length > 0), (end - begin) / length.clip(1), 1)
    columns = whole.actions.assign(t_ns=begin, dur_ns=end - begin, amount=np.rint(whole.ints("amount") * share))
    meta = whole.with_meta(duration_ns=duration_ns, details={}).meta
    return with_sequences(make_trace(columns[inside].assign(sequence=-1, anchor=""), meta))


def _without_dummy_writes(whole: Trace, replayed: Trace, prepared_ns: int, zero_ns: int) -> Trace:
    """Drops a sample that holds the dummy files. If it holds writes of the run too, the run's total is unknown."""
    start = whole.ints("t_ns") + whole.meta.details["zero_ns"]
    end = start + whole.ints("dur_ns")
    writes = whole.is_kind("file_write")
    mixed = writes & whole.is_sampled() & (start < prepared_ns) & (end > zero_ns)
    if not mixed.any():
        return whole
    if not (replayed.is_kind("file_write") & (replayed.ints("t_ns") < end[mixed].max() - zero_ns)).any():
        return whole.where(~mixed)
    sources = {kind: source for kind, source in whole.meta.sources.items() if kind != "file_write"}
    note = "Writes are not recorded: one sample of the phone's storage counter held both the dummy files and the run."
    return whole.where(~writes).with_meta(sources=sources, notes=[*whole.meta.notes, note])
