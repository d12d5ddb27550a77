"""The dummy files that a trace's file actions work on: their sizes, and where each action reads or writes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tracemix.replayer.groups import Numbers, Rows, ends_group, pack, rows_of, stable_order, sum_through
from tracemix.replayer.workload import Work
from tracemix.traces.arrays import starts_group
from tracemix.traces.labels import resource_classes
from tracemix.traces.table import FILE_KINDS, KIND_CODE, Ints, Mask, Trace

OPEN, READ, WRITE, _, _, DELETE = (KIND_CODE[kind] for kind in FILE_KINDS)
STORAGES = ("data", "external", "system")
CREATED_IN_RUN = -1
# Samples have no positions. They go round a file of this size, so that a long trace needs no huge one.
SAMPLED_FILE_BYTES = 64 << 20
BLOCK_BYTES = 4096


@dataclass(frozen=True, eq=False)
class DummyFiles:
    """`rows` are the file actions of the work, each with its `file` and `offset`. The rest is for each file."""

    rows: Rows
    file: Rows
    offset: Ints
    storage: Numbers
    size: Ints
    open_before: Rows
    disk_bytes: dict[str, int]

    def entries(self) -> dict[str, Any]:
        return {
            "file_storage": self.storage.astype(np.uint8),
            "file_size": self.size,
            "file_open": self.open_before,
            "file_space": np.array([self.disk_bytes.get(name, 0) for name in STORAGES], np.int64),
        }


def dummy_files(trace: Trace, work: Work) -> DummyFiles:
    rows = rows_of(work.is_kind(*FILE_KINDS))
    rows = rows[stable_order(work.resource[rows])]
    kind, first = work.kind[rows], starts_group(work.resource[rows])
    file = np.cumsum(first, dtype=np.int32) - 1
    amount = np.where((kind == READ) | (kind == WRITE), trace.ints("amount")[work.row[rows]], 0)
    offset = _offsets(trace, work.row[rows], kind, amount, first)

    starts = rows_of(first)

    def each_file(operation: np.ufunc, values: Ints) -> Ints:
        return np.asarray(operation.reduceat(values, starts)) if len(starts) else values

    reach: Ints = np.where(amount > 0, offset + amount, 0)
    written_to = pd.Series(np.where(kind == WRITE, reach, 0)).groupby(file).cummax().to_numpy().astype(np.int64)
    size = each_file(np.maximum, np.where((kind == READ) & (reach > written_to), reach, 0))
    written = each_file(np.add, np.where(kind == WRITE, amount, 0))
    space = np.maximum(size, np.minimum(each_file(np.maximum, written_to), size + written)) + BLOCK_BYTES
    created = (size == 0) & (written > 0) & (kind[first] == OPEN)

    classes = pd.Index(STORAGES).get_indexer(resource_classes(trace)).clip(0)
    storage = classes[work.resource[rows[first]]]
    last = ends_group(file)
    since = np.where(created, rows[first], -1)
    until = np.where(kind[last] == DELETE, rows[last], len(work))
    disk_bytes = {
        name: _peak(space[here], since[here], until[here])
        for code, name in enumerate(STORAGES)
        if (here := storage == code).any()
    }
    open_before = rows_of(~np.isin(kind[first], (OPEN, DELETE)))
    return DummyFiles(rows, file, offset, storage, np.where(created, CREATED_IN_RUN, size), open_before, disk_bytes)


def _offsets(trace: Trace, rows: Rows, kind: Numbers, amount: Ints, first: Mask) -> Ints:
    """An action without an offset goes on where the last such read, or write, since the open left off."""
    offset = trace.ints("offset")[rows]
    sampled = trace.is_sampled()[rows]
    for direction in (READ, WRITE):
        unplaced = ((offset < 0) | sampled) & (kind == direction)
        if unplaced.any():
            moved = np.where(unplaced, amount, 0)
            position = sum_through(moved, first | (kind == OPEN)) - moved
            offset = np.where(unplaced, np.where(sampled, position % SAMPLED_FILE_BYTES, position), offset)
    return offset.clip(0)


def _peak(space: Ints, since: Numbers, until: Numbers) -> int:
    """The most space in use at once."""
    moments = pack(np.concatenate([since, until]) + 1, np.repeat(np.array([0, 1]), len(space)))
    changes = np.concatenate([space, -space]).astype(float)
    return int(np.cumsum(changes[np.argsort(moments)]).max())
