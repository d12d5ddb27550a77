"""Gives each stretch its cause: an outside event, or the earlier stretch that led to it."""

import numpy as np

from tracemix.traces.events.habits import self_starting
from tracemix.traces.events.network import Arrivals
from tracemix.traces.events.periodic import periods
from tracemix.traces.events.rows import (
    NEVER,
    Flags,
    Ints,
    Rows,
    covered,
    last_before,
    latest,
    shifted,
    since,
)
from tracemix.traces.events.rules import Reason, Rules
from tracemix.traces.events.stretches import Stretches


def causes(rows: Rows, work: Stretches, arrivals: Arrivals, screen_on: Ints, rules: Rules) -> tuple[Ints, Ints]:
    """For each stretch, the first stretch of its sequence; and on those, the Reason."""
    t = rows.t[work.head]
    request = np.where(work.arrival >= 0, arrivals.answers[work.arrival], -1)
    request = np.where(request >= 0, work.of_row[request], -1)
    unasked = (work.arrival >= 0) & arrivals.unasked[work.arrival]
    period = periods(rows, work, rules)

    reason = np.zeros(len(t), np.int8)
    reason[_after_idleness(t, work, request, rules) | self_starting(rows, work, rules)] = Reason.IDLE
    reason[period > 0] = Reason.PERIODIC
    _name_location_fixes(rows, work, period, reason, rules)
    reason[(reason == Reason.IDLE) & (since(screen_on, t) < rules.idle_ns)] = Reason.SCREEN
    if t[0] < rules.idle_ns:
        reason[0] = Reason.START
    shown = rows.of_kind("foreground")
    in_front = covered(rows.t[shown], rows.t[shown] + rows.dur[shown], t)
    reason[unasked & (~in_front | (reason > 0))] = Reason.PUSH
    reason = np.where(work.mark > 0, work.mark, reason)

    parent = np.where(request >= 0, request, _wakers(t, work, rules))
    parent = np.where(reason > 0, np.arange(len(t)), parent)
    _join_signs_of_one_event(t, work.mark > 0, reason, parent, rules)
    return _roots(parent), reason


def _after_idleness(t: Ints, work: Stretches, request: Ints, rules: Rules) -> Flags:
    busy_until = work.end.copy()
    awaited = np.flatnonzero((request >= 0) & (t - work.end[request] <= rules.long_poll_ns))
    np.maximum.at(busy_until, request[awaited], t[awaited])
    quiet: Ints = t - shifted(np.maximum.accumulate(busy_until), -NEVER)
    return (quiet >= rules.idle_ns) & (request < 0)


def _name_location_fixes(rows: Rows, work: Stretches, period: Ints, reason: Ints, rules: Rules) -> None:
    """Fixes are not rows: they show as wakings at the interval of a location request."""
    requests = np.flatnonzero(rows.of_kind("location"))
    if not len(requests):
        return
    woken = np.flatnonzero(reason)
    t = rows.t[work.head[woken]]
    request = requests[last_before(rows.t[requests], t + rules.same_event_ns)]
    age = t + rules.same_event_ns - rows.t[request]
    interval = np.maximum(rows.amount[request], 1)
    on_the_beat = (age % interval <= 2 * rules.same_event_ns) & (interval > 2 * rules.rest_ns)
    fix = (age <= 2 * rules.same_event_ns) | (on_the_beat & (period[woken] == 0))
    for gap in (period[woken], t - shifted(t, -NEVER), shifted(t, NEVER, -1) - t):
        fix |= np.abs(gap - interval) <= interval // 10
    listening = (age >= 0) & (age <= rows.dur[request] + rules.same_event_ns)
    reason[woken[fix & listening]] = Reason.LOCATION


def _wakers(t: Ints, work: Stretches, rules: Rules) -> Ints:
    """The stretch that most likely woke each stretch, else the one before it on its thread."""
    before = np.arange(len(t)) - 1
    longest = shifted(latest(work.end == np.maximum.accumulate(work.end)), 0)
    just_begun = t - t[before] <= rules.wake_ns
    still_going = t - work.end[before] <= rules.adjacent_ns
    called = just_begun & (still_going | (work.mark[before] > 0))
    handed_over = np.abs(t - work.end[longest]) <= rules.adjacent_ns
    return np.select(
        [called, handed_over, work.rest < rules.idle_ns, still_going],
        [before, longest, work.previous, before],
        longest,
    )


def _join_signs_of_one_event(t: Ints, marked: Flags, reason: Ints, parent: Ints, rules: Rules) -> None:
    """An alarm with its job, or a wake lock with the push just after it, is one anchor."""
    anchors = np.flatnonzero(reason)
    why = reason[anchors]
    lag = t[anchors] - shifted(t[anchors], -NEVER)
    unexplained = shifted((why == Reason.IDLE) | (why == Reason.START), False)
    after_mark = shifted(marked[anchors], False)
    joins = np.select(
        [marked[anchors], why == Reason.PUSH],
        [lag <= rules.same_event_ns, unexplained & (lag <= 2 * rules.adjacent_ns)],
        lag <= np.where(after_mark, rules.wake_ns, 2 * rules.adjacent_ns),
    )
    first = anchors[latest(~joins)]
    parent[anchors] = first
    reason[anchors] = Reason.NONE
    np.maximum.at(reason, first, why)


def _roots(parent: Ints) -> Ints:
    parent = parent.astype(np.int32)
    while not np.array_equal(further := parent[parent], parent):
        parent = further
    return parent
