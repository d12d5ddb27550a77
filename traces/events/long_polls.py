"""Finds long polls: an app keeps one request waiting at all times, so each answer is really a push."""

import numpy as np

from tracemix.traces.events.rows import Flags, Ints, Rows, shifted
from tracemix.traces.events.rules import Rules

_LEAST_ANSWERS = 3
_SIZE_TOLERANCE = 0.15


def long_poll_answers(traffic: Rows, first: Flags, rules: Rules) -> Flags:
    """`traffic` is sorted by connection, and `first` marks the first row of each."""
    received = traffic.of_kind("net_recv")
    answers = received & shifted(traffic.of_kind("net_send"), False) & ~first
    held = np.flatnonzero(answers & (traffic.t - shifted(traffic.t + traffic.dur, 0) >= rules.rest_ns))
    held = held[np.argsort(traffic.t[held - 1], kind="stable")]
    ends = np.flatnonzero(received & ~shifted(received & ~first, False, -1))
    done = traffic.t[ends[np.searchsorted(ends, held)]]
    found = np.zeros(len(first), bool)
    # The next poll uses the same connection, or a new one from the same thread.
    for series in (traffic.resource[held], traffic.thread[held - 1]):
        order = np.argsort(series, kind="stable")
        found[held[order]] |= _in_chain(traffic, held[order], done[order], series[order], rules)
    return found


def _in_chain(traffic: Rows, answers: Ints, done: Ints, series: Ints, rules: Rules) -> Flags:
    """Like requests, each sent when the last answer is `done`, that wait longer than a chain of slow replies."""
    asked, size, answered = traffic.t[answers - 1], traffic.amount[answers - 1], traffic.t[answers]
    pause = asked - shifted(done, 0)
    alike = np.abs(size - shifted(size, 0)) <= _SIZE_TOLERANCE * size
    renewed = (series == shifted(series, -1)) & alike & (pause >= 0) & (pause < rules.idle_ns)
    chain = np.cumsum(~renewed) - 1
    count, waited = np.bincount(chain), np.bincount(chain, answered - asked)
    polls = (count >= _LEAST_ANSWERS) & (waited >= np.maximum(rules.polling_ns, count * rules.silence_ns))
    in_chain: Flags = polls[chain]
    return in_chain
