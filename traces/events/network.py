"""Tells replies from data that nobody asked for, by the order of traffic on each connection."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tracemix.traces.events.long_polls import long_poll_answers
from tracemix.traces.events.rows import NEVER, Flags, Ints, Rows, latest, shifted
from tracemix.traces.events.rules import Rules


@dataclass(frozen=True)
class Arrivals:
    """For each row: the row whose answer it is or goes on with (or -1); whether it came unasked."""

    answers: Ints
    unasked: Flags


@dataclass(frozen=True)
class _Traffic:
    """Connects, sends and receives, sorted by connection."""

    rows: Rows
    sent: Flags
    received: Flags
    first: Flags
    connection: Ints
    quiet: Ints
    """How long the connection had been quiet."""
    after_data: Flags


def arrivals(rows: Rows, rules: Rules) -> Arrivals:
    index = np.flatnonzero(rows.of_kind("net_connect", "net_send", "net_recv") & ~rows.sampled)
    index = index[np.argsort(rows.resource[index], kind="stable")]
    net = _traffic(rows.take(index))
    unasked = _pushes(net, rules)

    answers = np.full(len(rows.t), -1, np.int32)
    asked = net.received & ~unasked
    answers[index[asked]] = shifted(index, -1)[asked]
    flags = np.zeros(len(rows.t), bool)
    flags[index[unasked]] = True
    return Arrivals(answers, flags)


def _traffic(rows: Rows) -> _Traffic:
    received = rows.of_kind("net_recv")
    first = (rows.resource != shifted(rows.resource, -1)) | rows.of_kind("net_connect")
    quiet = np.where(first, NEVER, rows.t - shifted(rows.t + rows.dur, 0))
    after_data = shifted(received, False) & ~first
    return _Traffic(rows, rows.of_kind("net_send"), received, first, np.cumsum(first) - 1, quiet, after_data)


def _pushes(net: _Traffic, rules: Rules) -> Flags:
    t = net.rows.t
    asks = ~net.received & ~_asks_for_nothing(net, rules)
    last_request = latest(net.first | asks)
    since_request = np.where(asks[last_request], t - t[last_request], NEVER)
    outstanding = asks[last_request] & (last_request > shifted(latest(net.received), -1))
    late = net.received & (net.quiet >= rules.idle_ns) & (since_request >= rules.silence_ns)
    pushed = late & ~outstanding

    # Late data after a small, prompt send is whatever the data before that send was: the next
    # push after an acknowledgement, or the next slow reply after a request.
    prompt = net.sent & net.after_data & (net.quiet < rules.rest_ns)
    acknowledges = prompt & (net.rows.amount <= rules.acknowledgement_bytes)
    inherits = late & outstanding & shifted(acknowledges, False)
    pushed |= inherits & pushed[latest(net.first | (late & ~inherits))]
    pushed |= long_poll_answers(net.rows, net.first, rules)

    # Where pushes are the habit, less evidence is enough. A single one may be a server's goodbye.
    early = net.received & ~outstanding & ~pushed & (net.quiet >= rules.rest_ns)
    apart = net.quiet >= rules.idle_ns
    evidence = (pushed | (early & apart), early & ~apart)
    pushes, pieces = (np.bincount(net.connection, flags)[net.connection] for flags in evidence)
    result: Flags = pushed | ((pushes >= 2) & (2 * pushes >= pieces) & (late | early))
    return result


def _asks_for_nothing(net: _Traffic, rules: Rules) -> Flags:
    """Sends like others of their size on the connection that got no answer: acknowledgements, reports, keep-alives."""
    wait = shifted(net.quiet, NEVER, -1)
    last = np.flatnonzero(net.sent & (wait < NEVER))
    answered, soon = net.received[last + 1], wait[last] < rules.idle_ns
    ignored = ~answered & ~soon
    doubtful = np.bincount(net.connection[last], ignored, len(wait)) >= 2
    keep = doubtful[net.connection[last]]
    last, answered, soon, ignored = last[keep], answered[keep], soon[keep], ignored[keep]

    sizes = pd.factorize(net.rows.amount[last])[0]
    alike = pd.factorize(net.connection[last] * len(last) + sizes)[0]
    count, unanswered, quick = (np.bincount(alike, weights) for weights in (None, ignored, answered & soon))
    mute = np.zeros(len(wait), bool)
    mute[last] = ((unanswered >= 2) & (2 * quick < count))[alike] & ~(answered & (wait[last] < rules.rest_ns))
    return mute
