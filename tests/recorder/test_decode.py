"""Properties of the decoder, on made-up logs."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tracemix.recorder.agent.bursts import find_bursts
from tracemix.recorder.agent.holds import close_holds
from tracemix.recorder.agent.log import Op, make_records
from tracemix.recorder.agent.resources import surplus_closes

spans = st.lists(st.tuples(st.integers(1, 300), st.integers(0, 40)), max_size=12).map(sorted)


def records(op, tid, found):
    return make_records(op, tid=[tid] * len(found), t=[t for t, _ in found], dur=[dur for _, dur in found])


@given(spans, spans)
def test_exactly_the_idle_part_of_holds_is_cut(work, held):
    rows = records(Op.READ, 1, work)
    cuts = close_holds(rows, records(Op.HOLD, 2, held))
    busy, holding = ({tick for t, dur in found for tick in range(t, t + dur)} for found in (work, held))
    idle = holding - busy
    assert cuts.total_ns() == len(idle)
    assert rows[["t", "dur"]].tolist() == [(t - sum(tick < t for tick in idle), dur) for t, dur in work]


@given(st.lists(st.tuples(st.integers(1, 10**8), st.floats(0, 1)), min_size=1, max_size=20))
def test_samples_give_all_of_a_threads_cpu_in_bursts_that_do_not_overlap(intervals):
    t = 10**9 + np.cumsum([length for length, _ in intervals])
    clock = np.cumsum([int(length * load) for length, load in intervals])
    bursts = find_bursts(make_records(Op.SAMPLE, tid=[7] * len(t), t=t, clock=clock))
    assert bursts["amount"].sum() == clock[-1]
    assert (bursts["dur"] >= bursts["amount"]).all()
    assert (bursts["t"][1:] >= (bursts["t"] + bursts["dur"])[:-1]).all()


@given(st.lists(st.sampled_from([Op.OPEN, Op.READ, Op.CLOSE, Op.DELETE]), max_size=30))
def test_a_file_is_never_closed_more_often_than_opened_nor_used_after_its_last_close(ops):
    calls = make_records(Op.OPEN, tid=[1] * len(ops), t=range(len(ops)))
    calls["op"] = ops
    depth, closed = 0, False
    for op in calls["op"][~surplus_closes(calls, np.zeros(len(ops), np.int64))]:
        depth += (op == Op.OPEN).item() - (op == Op.CLOSE).item()
        closed = depth == 0 and (closed or op == Op.CLOSE)
        assert depth >= 0
        assert not (closed and op == Op.READ)
