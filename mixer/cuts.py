"""What a cut does to rows: it clips those that last, and keeps a reply with its request."""

import numpy as np

from tracemix.mixer.arrays import FOREVER, Array, Columns, ranges, take
from tracemix.traces.events.rows import latest, shifted
from tracemix.traces.table import Ints, Mask, of_kind
from tracemix.traces.units import SECOND

STREAM_NS = 5 * SECOND
"""Traffic that has flowed one way for this long is a stream, which may be cut."""


def clip(rows: Columns, which: Array, start: Array, end: Array) -> None:
    """Clip the rows `which` to their bounds, in place. Work and frames shrink in proportion."""
    t, dur, amount = (rows[name][which] for name in ("t_ns", "dur_ns", "amount"))
    start, end = np.maximum(t, start), np.minimum(t + dur, end)
    each_ns = amount / np.maximum(dur, 1)
    part = np.rint((end - t) * each_ns) - np.rint((start - t) * each_ns)
    rows["amount"][which] = np.where(rows["divisible"][which] & (dur > 0), part.astype(np.int64), amount)
    rows["t_ns"][which], rows["dur_ns"][which] = start, end - start


def crossings(rows: Columns, cuts: Ints) -> tuple[Ints, Ints]:
    """The pairs (cut, row) where a lasting row runs across one of the sorted cuts, in the order of the rows."""
    lasting = np.flatnonzero(rows["lasting"] & (rows["dur_ns"] > 0))
    t = rows["t_ns"][lasting]
    cut, row = ranges(np.searchsorted(cuts, t, side="right"), np.searchsorted(cuts, t + rows["dur_ns"][lasting]))
    return cut, lasting[row]


def split(rows: Columns, cuts: Ints) -> Columns:
    """The rows in time order, with each lasting row in one piece for each side of every cut."""
    cut, row = crossings(rows, cuts)
    if not len(row):
        return rows
    count = len(rows["t_ns"])
    pieces = take(rows, np.r_[np.arange(count), row])
    which = np.r_[np.unique(row), count + np.arange(len(row))]
    start = np.r_[rows["t_ns"][np.unique(row)], cuts[cut]]
    clip(pieces, which, start, np.r_[cuts, FOREVER][np.searchsorted(cuts, start, side="right")])
    return take(pieces, np.argsort(pieces["t_ns"], kind="stable"))


def leaders(rows: Columns, unasked: Mask) -> Ints:
    """For each row, the row that it goes with in a cut: the start of its request, or itself."""
    leader = np.arange(len(unasked))
    traffic = np.flatnonzero(of_kind(rows["kind"], "net_connect", "net_send", "net_recv") & ~rows["lasting"])
    traffic = traffic[np.argsort(rows["resource"][traffic], kind="stable")]
    net = take({name: rows[name] for name in ("t_ns", "kind", "resource")}, traffic)
    received = of_kind(net["kind"], "net_recv")
    fresh = (net["resource"] != shifted(net["resource"], -1)) | of_kind(net["kind"], "net_connect") | unasked[traffic]
    turns = fresh | (received != shifted(received, False))
    begins = fresh | (turns & ~received)
    exchange = np.cumsum(begins) - 1
    answered = np.bincount(exchange, received)[exchange] > 0
    streaming = net["t_ns"] - net["t_ns"][latest(turns)] > STREAM_NS
    leader[traffic] = traffic[latest(begins | streaming | ~answered)]
    return leader
