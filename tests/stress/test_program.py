"""Any trace gives sequences that can run to their end alone."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.traces.make import trace_of
from tracemix.replayer.connections import RECEIVE
from tracemix.replayer.stress.program import make_program
from tracemix.traces.table import FILE_KINDS, NET_KINDS

ACTION = st.one_of(
    st.tuples(st.just("cpu"), st.just("")),
    st.tuples(st.sampled_from(FILE_KINDS), st.sampled_from(["data/f1", "data/sampled"])),
    st.tuples(st.sampled_from(NET_KINDS), st.sampled_from(["tcp/c1", "tcp/c2", "udp/c3", "tcp/sampled"])),
)
ROW = st.builds(
    lambda action, **more: {"kind": action[0], "resource": action[1], **more},
    ACTION,
    t_ns=st.integers(0, 30),
    dur_ns=st.integers(0, 5),
    amount=st.sampled_from([0, 3, 500, 70_000]),
    thread=st.sampled_from(["t1", "t2"]),
    sequence=st.integers(0, 2),
)


@given(st.lists(ROW, min_size=1, max_size=40))
def test_no_wait_leaves_its_sequence_and_the_host_sends_what_the_engine_awaits(rows):
    program = make_program(trace_of(rows))
    plan, script = program.entries, program.script
    sequence = np.repeat(np.arange(program.sequences), np.diff(plan["first_row"]))
    awaited = np.repeat(np.arange(len(sequence)), np.diff(plan["first_follower"]))
    assert (sequence[awaited] == sequence[plan["followers"]]).all()
    assert (awaited < plan["followers"]).all()
    if script is None:
        return
    script.check()
    assert (script.push_ns == -1).all()
    for connection, udp in enumerate(script.udp):
        own = (plan["op"] >= RECEIVE - 2) & (plan["resource"] == connection)
        steps = slice(*script.first_step[connection : connection + 2])
        assert (plan["first_connection"][sequence[own]] <= connection).all()
        assert (connection < plan["first_connection"][sequence[own] + 1]).all()
        assert plan["extra"][own].max() == (len(script.send[steps]) if udp else script.send[steps].sum())
        sent = plan["amount"][own]
        assert script.awaited[steps].max(initial=0) <= (-(-sent // 65_000) if udp else sent).sum()
        if (plan["op"][own] == RECEIVE).any():
            assert sent[: (plan["op"][own] == RECEIVE).argmax()].sum() >= (12 if udp else 8)
        if not udp and sent.sum():
            assert script.client_total[connection] == sent.sum()
