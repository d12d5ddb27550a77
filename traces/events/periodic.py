"""Finds periodic work: wakings that repeat at a steady interval, give or take jitter."""

from functools import reduce

import numpy as np

from tracemix.traces.events.rows import NEVER, Flags, Ints, Rows, latest, shifted
from tracemix.traces.events.rules import Rules
from tracemix.traces.events.stretches import Stretches
from tracemix.traces.table import KINDS

_CLOCKWORK = 0.05
_MOST = 0.8


def periods(rows: Rows, work: Stretches, rules: Rules) -> Ints:
    """For each stretch that a timer began, its period. For every other stretch, 0."""
    woken = np.flatnonzero((work.rest >= rules.rest_ns) & ~_handed_work(rows, work, rules))
    t = rows.t[work.head[woken]]
    period = np.zeros(len(woken), np.int64)
    for series in _ways_to_group(rows, work.opening[woken]):
        period = np.where(period > 0, period, _steady_gaps(t, series, rules.jitter))

    steady, t, period = woken[period > 0], t[period > 0], period[period > 0]
    received = work.arrival[steady] >= 0
    mostly_resting = work.rest[steady] >= period // 4
    timers = (
        mostly_resting & ~received & (work.mark[steady] == 0) & ~_follows(t, work.end[steady], period, received, rules)
    )
    result = np.zeros(len(work.head), np.int64)
    result[steady[timers]] = period[timers]
    return result


def _handed_work(rows: Rows, work: Stretches, rules: Rules) -> Flags:
    """Stretches on a thread that other work has just made, or on one that mostly wakes as data comes to another."""
    t, thread = rows.t[work.head], rows.thread[work.head]
    woken = (work.arrival < 0) & (work.mark == 0) & (work.rest >= rules.rest_ns)
    arrival = latest(work.arrival >= 0)
    handling = (arrival >= 0) & (t - t[arrival] <= rules.wake_ns) & (t - work.end[arrival] <= rules.adjacent_ns)
    worker = 2 * np.bincount(thread, woken & handling) > np.bincount(thread, woken)
    busy = t - shifted(np.maximum.accumulate(work.end), -NEVER) <= rules.wake_ns
    spawned = (work.rest == NEVER) & busy & (t - shifted(t, -NEVER) < rules.idle_ns)
    handed: Flags = woken & ((handling & worker[thread]) | spawned)
    return handed


def _ways_to_group(rows: Rows, opening: Ints) -> list[Ints]:
    """One timer's wakings may share a thread, a resource (in a thread pool), or a first call."""
    kind = rows.kind[opening].astype(np.int64)
    thread, resource = rows.thread[opening].astype(np.int64), rows.resource[opening]
    cpu = rows.of_kind("cpu")[opening]
    by_thread = thread * len(KINDS) + kind
    by_resource = np.where(cpu, thread, resource) * len(KINDS) + kind
    return [by_resource, by_thread, np.where(cpu, by_thread + len(KINDS), kind), thread]


def _steady_gaps(t: Ints, series: Ints, jitter: float) -> Ints:
    """Each event's period, if it is in a run of like gaps in its series; otherwise 0."""
    order = np.argsort(series, kind="stable")
    same = series[order] == shifted(series[order], -1)
    gaps = np.where(same[1:], np.diff(t[order]), 0)
    short = np.maximum(_runs(gaps, 3, _CLOCKWORK), _runs(gaps, 4, jitter))
    long = np.maximum(_runs(gaps, 6, _CLOCKWORK), _runs(gaps, 10, jitter))
    # A long series has some short runs by chance, so those count only where they are most of it.
    number = np.cumsum(~same) - 1
    typical = np.bincount(number, short > 0) > _MOST * np.bincount(number)
    period = np.empty(len(t), np.int64)
    period[order] = np.where(typical[number], short, long)
    return period


def _runs(gaps: Ints, length: int, tolerance: float) -> Ints:
    period = np.zeros(len(gaps) + 1, np.int64)
    if len(gaps) >= length:
        windows = [gaps[i : len(gaps) - length + 1 + i] for i in range(length)]
        least, most = reduce(np.minimum, windows), reduce(np.maximum, windows)
        runs = np.flatnonzero((least > 0) & (most - least <= tolerance * (most + least)))
        for i in range(length + 1):
            period[runs + i] = (least[runs] + most[runs]) // 2
    return period


def _follows(t: Ints, end: Ints, period: Ints, received: Flags, rules: Rules) -> Flags:
    """Steady work that only repeats because it comes soon after other work with the same period."""
    alike = np.abs(period - shifted(period, 0)) <= rules.jitter * period
    reach = np.where(shifted(received, False), 4 * rules.adjacent_ns, rules.idle_ns)
    lag = t - shifted(t, 0)
    after_timer = shifted(~received, False)
    follows: Flags = alike & (t - shifted(end, 0) < reach) & ((lag < period // 2) | ~after_timer)
    return follows
