"""Totals of a trace for each kind."""

from typing import Any

import numpy as np

from tracemix.traces.table import KIND_CODE, Ints, Trace


def union(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """The disjoint intervals that cover the given ones, in order."""
    if not len(starts):
        return starts, ends
    if np.any(starts[1:] < starts[:-1]):
        order = np.argsort(starts, kind="stable")
        starts, ends = starts[order], ends[order]
    reach = np.maximum.accumulate(ends)
    gap = starts[1:] > reach[:-1]
    return starts[np.r_[True, gap]], reach[np.r_[gap, True]]


def covered_ns(starts: Ints, ends: Ints) -> int:
    starts, ends = union(starts, ends)
    return int((ends - starts).sum())


def totals(trace: Trace) -> dict[str, dict[str, Any]]:
    """For each kind its `count`, `amount`, `seconds` covered and `quality`. Not recorded gives None, never zero."""
    kinds, starts = trace.codes("kind"), trace.ints("t_ns")
    durations, amounts = trace.ints("dur_ns"), trace.ints("amount")
    result: dict[str, dict[str, Any]] = {}
    for kind, code in KIND_CODE.items():
        source = trace.meta.sources.get(kind)
        if source is None:
            result[kind] = {"count": None, "amount": None, "seconds": None, "quality": "not recorded"}
            continue
        rows = np.flatnonzero(kinds == code)
        result[kind] = {
            "count": len(rows),
            "amount": int(amounts[rows].sum()),
            "seconds": covered_ns(starts[rows], starts[rows] + durations[rows]) / 1e9,
            "quality": source.quality,
        }
    return result
