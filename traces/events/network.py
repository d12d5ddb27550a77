"""Tells replies from data that nobody asked for, by the order of traffic on each connection."""

from dataclasses import dataclass

import numpy as np

from tracemix.traces.events.rows import NEVER, Flags, Ints, Rows, latest, shifted
from tracemix.traces.events.rules import Rules


@dataclass(frozen=True)
class Arrivals:
    """For each row: the row whose answer it is or goes on with (or -1); whether it came unasked."""

    answers: Ints
    unasked: Flags


def arrivals(rows: Rows, rules: Rules) -> Arrivals:
    traffic = np.flatnonzero(rows.of_kind("net_connect", "net_send", "net_recv") & ~rows.sampled)
    traffic = traffic[np.argsort(rows.resource[traffic], kind="stable")]
    net = rows.take(traffic)
    received, sent = net.of_kind("net_recv"), net.of_kind("net_send")
    first = (net.resource != shifted(net.resource, -1)) | net.of_kind("net_connect")
    quiet = np.where(first, NEVER, net.t - shifted(net.t + net.dur, 0))

    last_out = latest(first | ~received)
    unsent = np.where(received[last_out], NEVER, net.t - net.t[last_out])
    late = received & (quiet >= rules.idle_ns) & (unsent >= rules.silence_ns)
    after_data = shifted(received, False) & ~first
    unasked = late & (first | after_data)

    # Late data after a small, prompt send is whatever the data before that send was: the next
    # push after an acknowledgement, or the next slow reply after a request.
    acknowledges = sent & after_data & (quiet < rules.rest_ns) & (net.amount <= rules.acknowledgement_bytes)
    inherits = late & ~first & shifted(acknowledges, False)
    unasked |= inherits & unasked[latest(first | (late & ~inherits))]

    answers = np.full(len(rows.t), -1, np.int32)
    asked = received & ~unasked
    answers[traffic[asked]] = shifted(traffic, -1)[asked]
    flags = np.zeros(len(rows.t), bool)
    flags[traffic[unasked]] = True
    return Arrivals(answers, flags)
