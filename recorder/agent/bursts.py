"""Completes the agent's CPU bursts with samples of the threads' clocks.

Samples give the work of a thread that was killed or never made a hooked call, and show where a long burst slept.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tracemix.recorder.agent.log import RECORD, Op, Records, has_op, make_records
from tracemix.traces.table import Ints

# Less than this is the clocks' noise and interrupts.
SHORTEST_SLEEP_NS = 100_000
_OWN = (Op.CPU, Op.OPEN, Op.READ, Op.WRITE, Op.SYNC, Op.CLOSE, Op.DELETE, Op.CONNECT, Op.WOKE, Op.FOUND)
_NONE = np.zeros(0, RECORD)


def find_bursts(records: Records) -> Records:
    """CPU records whose durations hold no sleep."""
    samples = records[has_op(records, Op.SAMPLE)]
    samples = samples[~np.isin(samples["tid"], records["tid"][has_op(records, Op.IGNORE)])]
    samples_of = _by_thread(samples[np.argsort(samples["t"], kind="stable")])
    holds_of = _by_thread(records[has_op(records, Op.HOLD)])
    edges_of = _by_thread(_edges(records))
    unreported = [
        _between(points, holds_of.get(tid, _NONE))
        for tid in samples_of.keys() | edges_of.keys()
        for points in _unreported(edges_of.get(tid, _NONE), samples_of.get(tid, _NONE))
    ]
    return np.concatenate([*_without_sleep(records[has_op(records, Op.CPU)], samples_of), *unreported])


def _by_thread(records: Records) -> dict[int, Records]:
    records = records[np.argsort(records["tid"], kind="stable")]
    tids, starts = np.unique(records["tid"], return_index=True)
    return dict(zip(tids.tolist(), np.split(records, starts[1:]), strict=False))


def _edges(records: Records) -> Records:
    """Each FOUND record, its thread's record before it, and each thread's last record; all moved to their ends."""
    rows = np.flatnonzero(has_op(records, *_OWN))
    threads, tids = pd.factorize(records["tid"][rows])
    rows = rows[np.argsort(threads.astype(np.min_scalar_type(len(tids))), kind="stable")]
    tid, found = records["tid"][rows], records["op"][rows] == Op.FOUND
    last = np.ones(len(rows), bool)
    last[:-1] = (tid[1:] != tid[:-1]) | found[1:]
    edges: Records = records[rows[last | found]]
    edges["t"] += edges["dur"]
    edges["offset"] = -1
    return edges


def _unreported(edges: Records, samples: Records) -> Iterator[Records]:
    """The readings of a thread's clock in each stretch in which the agent did not follow it."""
    for stop in [*np.flatnonzero(edges["op"] == Op.FOUND), len(edges)]:
        before, after = edges[max(stop - 1, 0) : stop], edges[stop : stop + 1]
        first = np.searchsorted(samples["t"], before["t"][0]) if len(before) else 0
        last = np.searchsorted(samples["t"], after["t"][0]) if len(after) else len(samples)
        points = np.concatenate([samples[first:last], after])
        if len(points):
            born = make_records(Op.WOKE, tid=points["tid"][0], t=points["t"][0] - points["clock"][0], offset=-1)
            yield np.concatenate([before if len(before) else born, points])


def _between(points: Records, holds: Records = _NONE) -> Records:
    """A burst for each interval between readings, at that end of it where the thread was busier."""
    start, end, queued = points["t"][:-1], points["t"][1:], points["offset"]
    span = np.maximum(end - start, 0)
    amount = np.clip(np.diff(np.maximum.accumulate(points["clock"])), 0, span)
    waited = np.where((queued[:-1] > 0) & (queued[1:] > 0), np.maximum(np.diff(queued), 0), 0)
    dur = np.minimum(amount + waited, span)
    for hold in holds:
        amount[(start < hold["t"] + hold["dur"]) & (end > hold["t"])] = 0
        dur = np.where(end == hold["t"], span, dur)  # the loader does not sleep
    load = np.pad(amount / np.maximum(span, 1), 1)
    t = np.where(load[2:] > load[:-2], end - dur, start)
    bursts: Records = make_records(Op.CPU, tid=points["tid"][1:], t=t, dur=dur, amount=amount)[amount > 0]
    return bursts


def _without_sleep(bursts: Records, samples_of: dict[int, Records]) -> Iterator[Records]:
    """A burst that slept where no hook sees it is split by the samples inside it, or else goes after its sleep."""
    sleepy = np.flatnonzero(bursts["offset"] > SHORTEST_SLEEP_NS)
    for tid, rows in pd.Series(sleepy).groupby(bursts["tid"][sleepy]):
        samples, indexes = samples_of.get(int(str(tid)), _NONE), rows.to_numpy()
        first = np.searchsorted(samples["t"], bursts["t"][indexes])
        last = np.searchsorted(samples["t"], bursts["t"][indexes] + bursts["dur"][indexes])
        for at in np.flatnonzero(last - first >= 2):
            pieces = _split(bursts[indexes[at]], samples[first[at] : last[at]])
            bursts["amount"][indexes[at]] = 0
            yield pieces
    slept: Ints = np.minimum(bursts["offset"][sleepy], bursts["dur"][sleepy] - bursts["amount"][sleepy]).clip(0)
    bursts["t"][sleepy] += slept
    bursts["dur"][sleepy] -= slept
    yield bursts[bursts["amount"] > 0]


def _split(burst: np.void, samples: Records) -> Records:
    t, clock = [burst["t"], burst["t"] + burst["dur"]], [burst["clock"] - burst["amount"], burst["clock"]]
    ends = make_records(Op.SAMPLE, tid=[burst["tid"]] * 2, t=t, clock=clock, offset=-1)
    points = np.concatenate([ends[:1], samples, ends[1:]])
    points["clock"] = np.clip(points["clock"], *clock)
    return _between(points)
