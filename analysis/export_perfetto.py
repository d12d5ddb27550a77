"""A trace in the Trace Event JSON format, which the Perfetto UI opens: a process for each app."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tracemix.analysis.measures import ANCHOR_REASONS, CURVE_KINDS, TITLES, curve_of
from tracemix.traces.file import meta_to_json
from tracemix.traces.table import ANCHORS, WORK_KINDS, Ints, Mask, Trace

_SLICE = 1 << 16
_TOTALS_PID = 1
_FIRST_PID = 2


def write_perfetto_json(trace: Trace, path: Path) -> None:
    pids = trace.codes("app").astype(np.int64) + _FIRST_PID
    threads = len(trace.names("thread"))
    index, pairs = pd.factorize(pids * threads + trace.codes("thread"))
    first_tid = _FIRST_PID + len(trace.names("app"))
    tids = index + first_tid
    events = [_name("process", _TOTALS_PID, _TOTALS_PID, "Totals so far")]
    events += [_name("process", pid, pid, trace.names("app")[pid - _FIRST_PID] or "phone") for pid in np.unique(pids)]
    events += [
        _name("thread", pair // threads, first_tid + i, trace.names("thread")[pair % threads])
        for i, pair in enumerate(pairs)
    ]
    events += _counters(trace)
    meta = json.dumps(meta_to_json(trace.meta), default=lambda number: number.item())
    with path.open("wb") as file:
        file.write(('{"traceEvents":[\n' + ",\n".join(map(json.dumps, events))).encode())
        for lines in _actions(trace, pids, tids):
            whole = pa.ListArray.from_arrays([0, len(lines)], lines)
            file.write(pc.binary_join(whole, "")[0].as_buffer())
        file.write(f'\n],"displayTimeUnit":"ns","otherData":{meta}}}\n'.encode())


def _name(what: str, pid: int, tid: int, name: str) -> dict[str, Any]:
    return {"ph": "M", "name": f"{what}_name", "pid": int(pid), "tid": int(tid), "args": {"name": name}}


def _counters(trace: Trace) -> Iterator[dict[str, Any]]:
    for kind in CURVE_KINDS:
        if kind in trace.meta.sources:
            curve = curve_of(trace, kind).thinned()
            unit, size = ("ms", 1e6) if kind == "cpu" else ("bytes", 1)
            for t_ns, done in zip(curve.t_ns.tolist(), curve.done.tolist(), strict=True):
                value = {unit: round(done) / size}
                yield {"ph": "C", "name": TITLES[kind], "pid": _TOTALS_PID, "ts": round(t_ns) / 1e3, "args": value}


def _fits_on_thread(trace: Trace, tids: Ints) -> Mask:
    """The work that overlaps nothing earlier on its thread. Perfetto drops thread slices that do not nest."""
    work = trace.is_kind(*WORK_KINDS)
    starts = trace.ints("t_ns")
    ends = pd.Series(np.where(work, starts + trace.ints("dur_ns"), 0))
    busy_until = ends.groupby(tids).cummax().groupby(tids).shift(fill_value=0).to_numpy()
    return np.asarray(work & (starts >= busy_until))


def _actions(trace: Trace, pids: Ints, tids: Ints) -> Iterator[Any]:
    """Arrays of events as text, each with the comma before it."""
    on_thread = _fits_on_thread(trace, tids)
    quoted = {
        column: pa.array([json.dumps(name) for name in trace.names(column)], pa.string())
        for column in ("kind", "resource", "thread")
    }
    reasons = pa.array([json.dumps(f"anchor: {ANCHOR_REASONS.get(anchor)}") for anchor in ANCHORS])
    for first in range(0, len(trace), _SLICE):
        rows = slice(first, first + _SLICE)
        kind, resource, thread = (names.take(trace.codes(column)[rows]) for column, names in quoted.items())
        starts, durations = trace.ints("t_ns")[rows], trace.ints("dur_ns")[rows]
        numbers = [
            pc.if_else(values < 0, "", _join(f',"{column}":', values))
            for column in ("amount", "offset", "sequence")
            for values in [trace.actions[column].to_numpy()[rows]]
        ]
        place = _join(',\n{"pid":', pids[rows], ',"tid":', tids[rows], ',"ts":')
        start = _join(place, _microseconds(starts))
        details = _join(',"name":', kind, ',"args":{"resource":', resource, *numbers)
        anchors = trace.codes("anchor")[rows]
        yield _join(start, ',"ph":"i","s":"p","name":', reasons.take(anchors), "}").filter(anchors > 0)
        yield _join(start, ',"ph":"X","dur":', _microseconds(durations), details, "}}").filter(on_thread[rows])
        if not on_thread[rows].all():
            own = _join(',"cat":"tracemix","id2":{"local":"', np.arange(len(starts)) + first, '"}')
            begin = _join(start, ',"ph":"b"', own, details, ',"thread":', thread, "}}")
            end = _join(place, _microseconds(starts + durations), ',"ph":"e"', own, ',"name":', kind, "}")
            yield _join(begin, end).filter(~on_thread[rows])


def _microseconds(ns: Ints) -> Any:
    return _join(ns // 1000, ".", pc.utf8_lpad(pa.array(ns % 1000).cast(pa.string()), 3, "0"))


def _join(*parts: Any) -> Any:
    texts = [pa.array(part).cast(pa.string()) if isinstance(part, np.ndarray) else part for part in parts]
    return pc.binary_join_element_wise(*texts, "")
