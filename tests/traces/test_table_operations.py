import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.replayer.traces import row
from tests.traces.make import trace_of
from tracemix.traces.labels import anonymise
from tracemix.traces.scaling import Scale, scaled
from tracemix.traces.totals import covered_ns, totals


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 20))))
def test_covered_time_is_the_union(intervals):
    starts, lengths = np.array(intervals, np.int64).reshape(-1, 2).T
    assert covered_ns(starts, starts + lengths) == len({t for s, n in intervals for t in range(s, s + n)})


def test_not_recorded_is_not_zero():
    found = totals(trace_of([row(0, "net_send", "tcp/c", 7)]))
    assert (found["net_send"]["amount"], found["net_recv"]["amount"]) == (7, None)


@given(st.lists(st.integers(0, 9), min_size=1), st.floats(0, 5))
def test_scaling_rounds_cumulatively(amounts, factor):
    trace = trace_of([row(n, "net_send", "tcp/c", amount) for n, amount in enumerate(amounts)])
    through = scaled(trace, Scale(net=factor)).ints("amount").cumsum()
    assert np.abs(through - np.cumsum(amounts) * factor).max() <= 0.5


def test_anonymising_keeps_classes_and_common_endings_only():
    names = ["data/home/ann/Notes.DB", "data/f1", "external/cv.ann", "tcp/example.org:443", "tcp/sampled", "/etc/ann"]
    actions = anonymise(trace_of([row(n, "file_read", name, thread="ann") for n, name in enumerate(names)])).actions
    assert actions.resource.tolist() == ["data/f2.db", "data/f1", "external/f3", "tcp/c1", "tcp/sampled", "r1"]
    assert set(actions.thread) == {"t1"}


@given(st.lists(st.sampled_from(["data/f1", "data/f2.db", "data/x", "data/y.db", "external/x", "tcp/x"]), min_size=1))
def test_anonymising_keeps_resources_apart(names):
    labels = anonymise(trace_of([row(0, "file_read", name) for name in names])).actions.resource
    assert len(set(zip(names, labels, strict=True))) == len(set(names)) == len(set(labels))
