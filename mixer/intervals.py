"""Sets of disjoint, sorted intervals: those of a trace's states, and arithmetic on them."""

import numpy as np

from tracemix.mixer.arrays import Array, ranges
from tracemix.traces.table import Ints, Mask, Trace
from tracemix.traces.totals import union


def intervals(trace: Trace, which: Mask) -> tuple[Ints, Ints]:
    starts = trace.ints("t_ns")[which]
    starts, ends = union(starts, starts + trace.ints("dur_ns")[which])
    return starts[ends > starts], ends[ends > starts]


def foreground_stays(trace: Trace) -> tuple[Ints, Ints]:
    """When the app was in use. Android keeps an app on top while the screen is off, which is not use."""
    if "foreground" not in trace.meta.sources:
        return np.array([0]), np.array([trace.meta.duration_ns])
    on_top, screen = intervals(trace, trace.is_kind("foreground")), intervals(trace, trace.is_kind("screen"))
    return intersection(on_top, screen) if len(screen[0]) else on_top


def time_inside(starts: Ints, ends: Ints, times: Array) -> Ints:
    """How much of the disjoint, sorted intervals lies before each time."""
    begun = np.searchsorted(starts, times, side="right")
    inside: Ints = np.r_[0, np.cumsum(ends - starts)][begun] - np.maximum(np.r_[0, ends][begun] - times, 0)
    return inside


def intersection(first: tuple[Ints, Ints], second: tuple[Ints, Ints]) -> tuple[Ints, Ints]:
    """The overlap of two sets of disjoint, sorted intervals."""
    other, own = ranges(np.searchsorted(second[1], first[0]), np.searchsorted(second[0], first[1], side="right"))
    starts, ends = np.maximum(first[0][own], second[0][other]), np.minimum(first[1][own], second[1][other])
    return starts[ends > starts], ends[ends > starts]
