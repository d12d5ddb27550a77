"""Runs detection on each app of a trace, and writes sequences and anchors into the table."""

import numpy as np
import pandas as pd

from tracemix.traces.events.causes import causes
from tracemix.traces.events.network import arrivals
from tracemix.traces.events.rows import Ints, Rows, last_before
from tracemix.traces.events.rules import Reason, Rules
from tracemix.traces.events.stretches import stretches
from tracemix.traces.table import ANCHOR_TYPE, ANCHORS, Mask, Trace, make_trace

_DEFAULTS = Rules()
_ANCHOR_CODES = np.array([ANCHORS.index(reason.label) for reason in Reason], np.int8)


def with_sequences(trace: Trace, rules: Rules = _DEFAULTS) -> Trace:
    """The trace with a sequence on every row, and its reason on each sequence's first row.

    Sequences and anchors that the trace gives are kept. A sampled row is never an anchor: it
    joins the sequence that began last.
    """
    given = trace.actions["sequence"].to_numpy()
    if (given >= 0).all():
        return trace
    rows = _rows(trace)
    first, reason = _detect_each_app(rows, trace.codes("app"), rules)

    # Where detection began a sequence on a row that has one, later rows join that one.
    new = np.zeros(len(given), bool)
    new[first[given < 0]] = True
    new &= given < 0
    number = np.where(new, np.cumsum(new, dtype=np.int32) + given.max(), given)
    sequence = np.where(given >= 0, given, number[first]).astype(np.int32)
    anchor = _ANCHOR_CODES[np.where(given >= 0, rows.given, reason)]
    return trace.with_columns(sequence=sequence, anchor=pd.Categorical.from_codes(anchor, dtype=ANCHOR_TYPE))


def redetected(trace: Trace, rules: Rules = _DEFAULTS) -> Trace:
    """The trace with the sequences and anchors that `rules` give, in place of its own."""
    return with_sequences(make_trace(trace.actions.drop(columns=["sequence", "anchor"]), trace.meta), rules)


def unasked_data(trace: Trace, rules: Rules = _DEFAULTS) -> Mask:
    """The receives that neither answer a request nor go on with earlier data."""
    return arrivals(_rows(trace), rules).unasked


def _rows(trace: Trace) -> Rows:
    return Rows(
        t=trace.ints("t_ns"),
        dur=trace.ints("dur_ns"),
        amount=trace.ints("amount"),
        kind=trace.codes("kind"),
        thread=trace.codes("thread"),
        resource=trace.codes("resource"),
        given=np.argsort(_ANCHOR_CODES).astype(np.int8)[trace.codes("anchor")],
        sampled=trace.is_sampled(),
    )


def _detect_each_app(rows: Rows, app: Ints, rules: Rules) -> tuple[Ints, Ints]:
    screen_on = rows.t[rows.of_kind("screen") & (rows.t > 0)]
    if (app == app[0]).all():
        return _detect(rows, screen_on, rules)
    first, reason = np.empty(len(app), np.int32), np.empty(len(app), np.int8)
    order = np.argsort(app, kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(app[order])) + 1):
        own_first, reason[own] = _detect(rows.take(own), screen_on, rules)
        first[own] = own[own_first]
    return first, reason


def _detect(rows: Rows, screen_on: Ints, rules: Rules) -> tuple[Ints, Ints]:
    """For each row of one app, the first row of its sequence; and on those rows, the Reason."""
    reason = np.zeros(len(rows.t), np.int8)
    first = np.zeros(len(rows.t), np.int32)
    incoming = arrivals(rows, rules)
    work = stretches(rows, incoming, rules)
    if len(work.head):
        root, reason[work.head] = causes(rows, work, incoming, screen_on, rules)
        first = work.head[root].astype(np.int32)[work.of_row]
        anchors = np.append(0, np.flatnonzero(reason))
        loose = np.flatnonzero(work.of_row < 0)
        trails = work.trails[loose]
        first[loose] = np.where(trails >= 0, first[trails], anchors[last_before(anchors, loose)])
    if not reason[0] and not rows.sampled[0]:
        reason[0] = Reason.START if rows.t[0] < rules.idle_ns else Reason.IDLE
    return first, reason
