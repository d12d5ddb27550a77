"""Rows written briefly, and random traces."""

from hypothesis import strategies as st

from tests.traces.make import MS, trace_of
from tracemix.traces.table import FILE_KINDS, NET_KINDS


def row(ms, kind, resource="", amount=0, *, dur=0, thread="a", sequence=0, **others):
    times = {"t_ns": round(ms * MS), "dur_ns": round(dur * MS)}
    return {
        **times,
        "kind": kind,
        "resource": resource,
        "amount": amount,
        "thread": thread,
        "sequence": sequence,
        **others,
    }


def cpu(ms, dur, **others):
    return row(ms, "cpu", amount=round(dur * MS), dur=dur, **others)


_WHAT = st.one_of(
    st.tuples(st.just("cpu"), st.just("")),
    st.tuples(st.sampled_from(FILE_KINDS), st.sampled_from(["data/f1", "external/f2", "data/sampled"])),
    st.tuples(st.sampled_from((*NET_KINDS, "net_send", "net_recv")), st.sampled_from(["tcp/c1", "tcp/c2", "udp/c3"])),
    st.tuples(st.sampled_from(["net_send", "net_recv"]), st.just("tcp/sampled")),
    st.tuples(st.sampled_from(["wakelock", "screen", "alarm"]), st.just("partial/w1")),
)
_ROW = st.builds(
    lambda ms, what, amount, dur, thread, sequence: row(ms, *what, amount, dur=dur, thread=thread, sequence=sequence),
    st.integers(0, 40),
    _WHAT,
    st.sampled_from([0, 1, 5, 900, 70_000]),
    st.sampled_from([0, 0, 0.5, 1, 7]),
    st.sampled_from("abc"),
    st.integers(0, 2),
)


def tangled_traces(least=1, most=40):
    """Traces that keep no rule: overlaps on a thread, uses after a close, sequences that share everything."""
    return st.lists(_ROW, min_size=least, max_size=most).map(trace_of)
