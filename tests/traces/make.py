"""Builds small traces for tests."""

from tracemix.traces.table import COLUMNS, NUMBER_DEFAULTS, TEXT_DEFAULTS, Meta, Source, make_trace, sources_for

MS = 10**6
S = 10**9


def trace_of(rows, **meta):
    """A trace of rows given as dicts. Unless `sources` says otherwise, the kinds present count as recorded."""
    defaults = {**NUMBER_DEFAULTS, **TEXT_DEFAULTS}
    meta.setdefault("sources", sources_for((row["kind"] for row in rows), Source("test")))
    return make_trace({name: [row.get(name, defaults[name]) for row in rows] for name in COLUMNS}, Meta(**meta))
