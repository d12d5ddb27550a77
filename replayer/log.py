"""Reads the engine's log into a trace of what was replayed, and into figures of lateness and failure."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tracemix.replayer.groups import NONE, Rows, pick
from tracemix.replayer.steps import STATE_OFF, STATE_ON
from tracemix.traces.table import KINDS, Meta, Trace, make_trace

RECORD = np.dtype([("start", "<i8"), ("duration", "<i8"), ("step", "<i4"), ("lateness", "<f4"), ("result", "<i8")])
DONE, FAILED, NOT_EXERCISED = 1, 2, 3


@dataclass(frozen=True, eq=False)
class Log:
    """The steps that ran, each with its `row` in the workload. The mark that ends the run is left out."""

    workload: Trace
    records: NDArray[np.void]
    row: Rows
    steps_missing: int

    @property
    def status(self) -> NDArray[np.int64]:
        return np.asarray(self.records["result"] & 15)

    @property
    def operation(self) -> NDArray[np.int64]:
        return np.asarray(self.records["result"] >> 4 & 15)

    @property
    def end_ns(self) -> int:
        return int((self.records["start"] + self.records["duration"]).max(initial=0))

    def count_by_kind(self, status: int) -> dict[str, int]:
        counts = np.bincount(self.workload.codes("kind")[self.row[self.status == status]], minlength=len(KINDS))
        return {kind: int(count) for kind, count in zip(KINDS, counts, strict=True) if count}

    def lateness(self, anchors_only: bool = False) -> dict[str, float | None]:
        """How long after their due times the steps that succeeded began."""
        chosen = self.status == DONE
        if anchors_only:
            chosen &= (self.workload.codes("anchor")[self.row] != 0) & (self.operation != STATE_OFF)
        late = self.records["lateness"][chosen].astype(float) / 1e6
        values: list[Any] = np.percentile(late, [50, 99, 100]).tolist() if len(late) else [None] * 3
        return dict(zip(("p50_ms", "p99_ms", "max_ms"), values, strict=True))

    def replayed(self, meta: Meta) -> Trace:
        """What the engine did. A failed action is there only with the bytes that it did move."""
        records, operation = self.records, self.operation
        amount = records["result"] >> 8
        kept = np.flatnonzero(
            ((self.status == DONE) | (amount > 0) & (self.status == FAILED)) & (operation != STATE_OFF)
        )
        kept = kept[np.argsort(records["start"][kept], kind="stable")]
        start, row = records["start"][kept].clip(0), self.row[kept]
        # A state that the run's end cut short lasted until then.
        state_end = np.full(len(self.workload), max(meta.duration_ns, self.end_ns))
        state_end[self.row[operation == STATE_OFF]] = records["start"][operation == STATE_OFF]
        duration = np.where(operation[kept] == STATE_ON, state_end[row] - start, records["duration"][kept])
        actions = self.workload.actions.take(row).reset_index(drop=True)
        sources = {kind: replace(source, name="engine") for kind, source in meta.sources.items()}
        columns = actions.assign(t_ns=start, dur_ns=duration.clip(0), amount=amount[kept])
        return make_trace(columns, replace(meta, sources=sources))


def read_log(path: Path, workload: Trace, rows: Rows) -> Log:
    """`rows` is each step's row in `workload`. A log that is missing or cut off gives what is whole."""
    records = (
        np.fromfile(path, RECORD, path.stat().st_size // RECORD.itemsize) if path.exists() else np.empty(0, RECORD)
    )
    records = records[records["result"] & 15 != 0]
    row = pick(rows, records["step"]).astype(np.int32)
    return Log(workload, records[row != NONE], row[row != NONE], len(rows) - len(records))
