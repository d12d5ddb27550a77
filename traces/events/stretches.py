"""Groups rows into stretches: runs of work on one thread that surely have one cause."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tracemix.traces.events.network import Arrivals
from tracemix.traces.events.rows import NEVER, Flags, Ints, Rows, last_before, latest, shifted
from tracemix.traces.events.rules import Reason, Rules
from tracemix.traces.table import KINDS

_MARKS = {
    "foreground": Reason.FOREGROUND,
    "screen": Reason.SCREEN,
    "alarm": Reason.ALARM,
    "job": Reason.JOB,
}
_STATES = ("wakelock", "location", "sensor", "ble_scan", "nfc")


@dataclass(frozen=True)
class Stretches:
    """Stretches in time order. A mark is a stretch of its own, and housekeeping is in none."""

    head: Ints
    """The first row."""
    opening: Ints
    """The first row that is not CPU, or the head."""
    arrival: Ints
    """The receive that it handles, or -1."""
    end: Ints
    rest: Ints
    """How long its thread had been quiet."""
    previous: Ints
    """The stretch before it on its thread, or -1."""
    mark: Ints
    """The Reason of a mark."""
    of_row: Ints
    """For each row its stretch, or -1."""
    trails: Ints
    """For each row of housekeeping, the work on its thread that it closely follows, or -1."""


def stretches(rows: Rows, arrivals: Arrivals, rules: Rules) -> Stretches:
    reason = _mark_reasons(rows)
    marks = np.flatnonzero(reason)
    end = np.where(rows.of_kind(*_STATES), rows.t, rows.t + rows.dur)
    work, trails = _without_housekeeping(rows, end, reason == 0, rules)
    rest = _rests(rows, end, work)
    cpu = rows.of_kind("cpu")[work]

    received = ((arrivals.answers >= 0) | arrivals.unasked)[work]
    begins = (rest >= rules.rest_ns) | _called_by_mark(rows, marks, work, rest, rules)
    leads, led = _leads(rows, work, rest, received, arrivals.answers, rules)
    begins |= received
    begins[led], begins[leads] = False, True
    begins |= _interleaved(rows, work, rest, begins, received, rules)
    heads = np.flatnonzero(begins)
    number = np.cumsum(begins, dtype=np.int32) - 1

    arrival = np.full(len(heads), -1)
    arrival[number[received]] = work[received]
    opening = np.minimum.reduceat(np.where(cpu, len(end), work), heads)
    previous = np.where(rest[heads] < NEVER, work[heads - 1], -1)

    head = np.concatenate([work[heads], marks])
    order = np.argsort(head, kind="stable")
    rank = np.empty(len(head), np.int32)
    rank[order] = np.arange(len(head))
    of_row = np.full(len(end), -1, np.int32)
    of_row[work], of_row[marks] = rank[number], rank[len(heads) :]

    def column(of_work: Ints, of_marks: Ints | int | np.int64) -> Ints:
        return np.concatenate([of_work, np.broadcast_to(of_marks, len(marks))])[order]

    return Stretches(
        head=head[order],
        opening=column(np.where(opening < len(end), opening, work[heads]), marks),
        arrival=column(arrival, -1),
        end=column(np.maximum.reduceat(end[work], heads), rows.t[marks]),
        rest=column(rest[heads], NEVER),
        previous=column(np.where(previous >= 0, of_row[previous], -1), -1),
        mark=reason[head[order]],
        of_row=of_row,
        trails=trails,
    )


def _mark_reasons(rows: Rows) -> Ints:
    reason = np.array([_MARKS.get(kind, 0) for kind in KINDS], np.int8)[rows.kind]
    already_on = (rows.t == 0) & rows.of_kind("foreground", "screen")
    reason[already_on] = Reason.START
    return np.where(rows.sampled, 0, np.where(rows.given > 0, rows.given, reason))


def _rests(rows: Rows, end: Ints, by_thread: Ints) -> Ints:
    """How long the thread was quiet before each of the rows, which are sorted by thread."""
    thread, t, reach = rows.thread[by_thread], rows.t[by_thread], end[by_thread]
    first = thread != shifted(thread, -2)
    if ((reach < shifted(reach, 0)) & ~first).any():
        reach = pd.Series(reach).groupby(thread).cummax().to_numpy()
    return np.where(first, NEVER, t - shifted(reach, 0))


def _without_housekeeping(rows: Rows, end: Ints, eligible: Flags, rules: Rules) -> tuple[Ints, Ints]:
    """The rows of real work, sorted by thread; and the work that each other row trails."""
    active = np.flatnonzero(eligible & ~rows.sampled & ~rows.of_kind("frames"))
    first_row = active[:1]
    active = active[np.argsort(rows.thread[active], kind="stable")]
    bursts = np.flatnonzero(_rests(rows, end, active) > rules.adjacent_ns)
    weight = np.where(rows.of_kind("cpu"), rows.amount, rules.housekeeping_ns)
    # The app's first row counts however small it is, so that every later row has an anchor.
    weight[first_row] = rules.housekeeping_ns
    counts = np.add.reduceat(weight[active], bursts) >= rules.housekeeping_ns
    real = np.repeat(counts, np.diff(bursts, append=len(active)))

    chores, before = active[~real], latest(real)[~real]
    close = (
        (before >= 0)
        & (rows.thread[active[before]] == rows.thread[chores])
        & (rows.t[chores] - end[active[before]] < rules.idle_ns)
    )
    trails = np.full(len(end), -1, np.int32)
    trails[chores[close]] = active[before[close]]
    return active[real], trails


def _called_by_mark(rows: Rows, marks: Ints, work: Ints, rest: Ints, rules: Rules) -> Flags:
    """Work straight after a mark on its own thread, even though the thread rested only briefly."""
    called = np.zeros(len(work), bool)
    if len(marks):
        paused = np.flatnonzero(rest >= rules.same_event_ns)
        t = rows.t[work[paused]]
        mark = marks[last_before(rows.t[marks], t)]
        ago = t - rows.t[mark]
        called[paused] = (rows.thread[mark] == rows.thread[work[paused]]) & (ago >= 0) & (ago <= rules.same_event_ns)
    return called


def _interleaved(rows: Rows, work: Ints, rest: Ints, begins: Flags, received: Flags, rules: Rules) -> Flags:
    """On an event loop, bursts of a kind that mostly begins a stretch, even though the thread rested only briefly."""
    bursts = np.flatnonzero(rest > 2 * rules.adjacent_ns)
    position = np.where(rows.of_kind("cpu")[work], len(work), np.arange(len(work)))
    call = np.minimum.reduceat(position, bursts)
    first = np.where(call < len(work), call, bursts)
    bursts, first = bursts[~received[first]], work[first[~received[first]]]
    owner = np.where(rows.of_kind("cpu")[first], rows.thread[first], rows.resource[first]).astype(np.int64)
    alike = pd.factorize(owner * len(KINDS) + rows.kind[first])[0]
    found = np.zeros(len(work), bool)
    found[bursts] = (2 * np.bincount(alike, begins[bursts]) > np.bincount(alike))[alike]
    return found


def _leads(rows: Rows, work: Ints, rest: Ints, received: Flags, answers: Ints, rules: Rules) -> tuple[Ints, Ints]:
    """Where a thread wakes, does a moment's work and then receives: the waking, and the receive."""
    woke = rest > rules.adjacent_ns
    led = np.flatnonzero(received & ~woke)
    lead = latest(woke)[led]
    last_call = latest(~rows.of_kind("cpu", "wakelock")[work])[led - 1]
    lag = rows.t[work[led]] - rows.t[work[lead]]
    waited_for_a_core = (lead == led - 1) & (rows.amount[work[lead]] <= rules.adjacent_ns)
    brief = lag <= np.where(waited_for_a_core, rules.same_event_ns, 2 * rules.adjacent_ns)
    keep = brief & (last_call < lead) & (answers[work[led]] < work[lead])
    return lead[keep], led[keep]
