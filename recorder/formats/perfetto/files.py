"""File writes and syncs from the f2fs and ext4 events, which name an inode and no path."""

from array import array
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from tracemix.recorder.formats.perfetto.tasks import Owners
from tracemix.recorder.formats.rows import labels, rows
from tracemix.traces.arrays import starts_group
from tracemix.traces.table import KIND_CODE, MAX_AMOUNT, Ints, Trace

_WRITE_BEGIN, _WRITE_END, _SYNC_BEGIN, _SYNC_END = range(4)
_PAGE_BYTES = 4096
# The kernel reports a write page by page. Pages that follow one another this closely are one call.
_SAME_CALL_NS = 100_000


class FileEvents:
    def __init__(self) -> None:
        self._events: dict[int, array[int]] = defaultdict(lambda: array("q"))
        self._files: dict[tuple[int, int], int] = {}
        self.kinds: set[str] = set()

    def _add(self, step: int, t_ns: int, tid: int, event: Any, position: int = 0, size: int = 0) -> None:
        file = self._files.setdefault((event.dev, event.ino), len(self._files))
        self._events[tid].extend((t_ns, step, file, position, size))

    def write_began(self, t_ns: int, tid: int, event: Any) -> None:
        self._add(_WRITE_BEGIN, t_ns, tid, event, event.pos, event.len)

    def write_ended(self, t_ns: int, tid: int, event: Any) -> None:
        self._add(_WRITE_END, t_ns, tid, event, event.pos, event.copied)

    def sync_began(self, t_ns: int, tid: int, event: Any) -> None:
        self._add(_SYNC_BEGIN, t_ns, tid, event)

    def sync_ended(self, t_ns: int, tid: int, event: Any) -> None:
        self._add(_SYNC_END, t_ns, tid, event)

    def span(self) -> list[int]:
        return [edge(events[::5]) for events in self._events.values() for edge in (min, max)]

    def calls(self, owners: Owners, zero_ns: int) -> tuple[Trace, dict[int, tuple[Ints, Ints]]]:
        """The rows, and for each thread their starts and ends."""
        tables, spans = [np.zeros((7, 0), np.int64)], {}
        events = {tid: np.frombuffer(found, np.int64).reshape(-1, 5) for tid, found in self._events.items()}
        has_ends = any((found[:, 1] == _WRITE_END).any() for found in events.values())
        for tid, found in events.items():
            start, end, *rest = _thread_calls(found[np.argsort(found[:, 0], kind="stable")].T, has_ends)
            spans[tid] = start - zero_ns, end - zero_ns
            tables.append(np.array([start - zero_ns, end - start, *rest, owners.numbers(tid, start)]))
        t_ns, dur_ns, kind, file, offset, amount, owner = np.concatenate(tables, axis=1)
        self.kinds = {name for name in ("file_write", "file_sync") if KIND_CODE[name] in pd.unique(kind)}
        resource = labels(file, [f"data/inode {inode} on {device}" for device, inode in self._files])
        who = {"app": labels(owner, owners.apps), "thread": labels(owner, owners.threads)}
        return rows(kind, t_ns, dur_ns=dur_ns, resource=resource, offset=offset, amount=amount, **who), spans


def _thread_calls(events: Ints, has_ends: bool) -> list[Ints]:
    """Start, end, kind, file, offset and amount of one thread's calls."""
    t_ns, step, file, position, size = events
    paired = np.r_[False, (step[1:] == step[:-1] + 1) & (step[1:] % 2 == 1) & (file[1:] == file[:-1])]
    start = np.where(paired, np.roll(t_ns, 1), t_ns)
    sync = (step == _SYNC_END) | ((step == _SYNC_BEGIN) & ~np.roll(paired, -1))
    write = (
        (step == (_WRITE_END if has_ends else _WRITE_BEGIN)) & (size > 0) & (position >= 0) & (position < MAX_AMOUNT)
    )
    start, end, sync, file, position, size = (part[sync | write] for part in (start, t_ns, sync, file, position, size))
    if not len(start):
        return [start] * 6
    follows = (position[1:] == (position + size)[:-1]) & (position[1:] % _PAGE_BYTES == 0)
    follows &= (start[1:] - end[:-1] < _SAME_CALL_NS) & ~sync[1:] & ~sync[:-1]
    first = np.flatnonzero(starts_group(file) | np.r_[True, ~follows])
    kind = np.where(sync[first], KIND_CODE["file_sync"], KIND_CODE["file_write"])
    offset = np.where(sync, -1, position)[first]
    return [start[first], np.maximum.reduceat(end, first), kind, file[first], offset, np.add.reduceat(size, first)]
