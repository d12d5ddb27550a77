"""Threads that take turns keep their order only while it makes sense."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.replayer.decode import decode
from tests.replayer.traces import cpu, row
from tests.traces.make import trace_of
from tracemix.replayer.plan import make_plan
from tracemix.traces.scaling import Scale

pytestmark = pytest.mark.alone

A_WRITES, B_WRITES = 111, 222


def fetch(ms, thread, wait=1, size=100):
    link = f"tcp/{thread}"
    return [row(ms, "net_send", link, 20, thread=thread), row(ms + wait, "net_recv", link, size, thread=thread)]


def fetchers(*, b_works=True, b_uses="file_write", b_goes_on=True, a_size=100):
    """Each gets a reply; then a, and after it b, use one file."""
    return trace_of(
        [
            *fetch(0, "a", wait=3, size=a_size),
            *fetch(0, "b"),
            *([cpu(1, 4, thread="b")] if b_works else []),
            row(8, "file_write", "data/f1", A_WRITES, thread="a"),
            row(9, b_uses, "data/f1", B_WRITES, thread="b"),
            *(fetch(10, "b") if b_goes_on else []),
        ]
    )


def is_turn(trace, **options):
    steps = {step.amount: step for step in decode(make_plan(trace, **options))}
    assert steps[A_WRITES].row in steps[B_WRITES].waits
    return steps[A_WRITES].row in steps[B_WRITES].turns


def test_two_writers_with_replies_of_their_own_only_take_turns():
    assert is_turn(fetchers())
    assert not is_turn(fetchers(), timing="absolute")


@pytest.mark.parametrize(
    "reason", [{"b_works": False}, {"b_uses": "file_read"}, {"b_uses": "file_delete"}, {"b_goes_on": False}]
)
def test_a_thread_that_may_need_the_others_reply_keeps_waiting(reason):
    assert not is_turn(fetchers(**reason))


@pytest.mark.parametrize(("b_uses", "first"), [("file_write", B_WRITES), ("file_read", A_WRITES)])
def test_a_turn_is_not_kept_for_a_thread_whose_reply_is_slow(replay, b_uses, first):
    run = replay(fetchers(b_uses=b_uses, a_size=300_000_000))
    actions = run.replayed.actions
    assert run.summary["status"] == "ok"
    assert actions.amount[actions.resource == "data/f1"].iloc[0] == first


@settings(max_examples=3, phases=[Phase.generate])
@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from([100, 300_000])), min_size=60, max_size=80))
def test_any_order_of_turns_replays_whole(replay, rounds):
    rows = []
    for i, (thread, size) in enumerate(rounds):
        rows += [*fetch(i / 5, thread, 0.05, size), cpu(i / 5 + 0.06, 0.01, thread=thread)]
        rows += [row(i / 5 + 0.08, "file_write", "data/f1", 10, thread=thread)]
        rows += [cpu(i / 5 + 0.1, 0.01, thread=other) for other in "abcd"]
    trace = trace_of(rows)
    run = replay(trace, scale=Scale(net=3))
    assert run.summary["status"] == "ok"
    assert len(run.replayed) == len(trace)
