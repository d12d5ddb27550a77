from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.replayer.decode import _numbers, decode
from tests.replayer.traces import cpu, row, tangled_traces
from tests.traces.make import MS, S, trace_of
from tracemix.errors import UserError
from tracemix.replayer.connections import MOST_LEFT_OPEN
from tracemix.replayer.plan import make_plan
from tracemix.replayer.steps import PUSH, STATE_OFF, varints
from tracemix.traces.scaling import Scale
from tracemix.traces.table import NET_KINDS, STATE_KINDS, Source
from tracemix.traces.totals import totals


def steps_of(*rows, **options):
    return decode(make_plan(trace_of(rows), **options))


def script_of(*rows, **options):
    script = make_plan(trace_of(rows), **options).script
    return list(zip(script.awaited, script.wait_ns / MS, script.send, script.push_ns, strict=True))


@given(st.lists(st.integers(0, 2**62)))
def test_varints_read_back(numbers):
    assert list(_numbers(varints(np.array(numbers, np.int64))[0])) == numbers


@settings(max_examples=150)
@given(tangled_traces(), st.sampled_from(["anchored", "absolute"]))
def test_an_action_waits_only_for_earlier_rows_that_had_ended(trace, timing):
    plan = make_plan(trace, timing)
    steps, actions = decode(plan), plan.workload.actions
    assert [step.row for step in steps if step.operation != STATE_OFF] == list(range(len(trace)))
    ends = (actions.t_ns + actions.dur_ns).tolist()
    for step in steps:
        if actions.kind[step.row] in STATE_KINDS:
            continue
        for earlier in [*step.waits, *([] if step.previous is None else [step.previous])]:
            assert earlier < step.row
            # Only a stream's byte order and a push bind an action that began before the other had ended.
            assert ends[earlier] <= actions.t_ns[step.row] or actions.kind[earlier] in NET_KINDS
            assert actions.kind[earlier] not in STATE_KINDS
    consumers = Counter(earlier for step in steps for earlier in step.waits)
    assert {step.row: step.consumers for step in steps if step.consumers} == consumers


@given(tangled_traces(), st.sampled_from([0.5, 1, 3]))
def test_the_host_sends_what_the_trace_receives(trace, rate):
    plan = make_plan(trace, rate=rate)
    if plan.script:
        plan.script.check()
    assert (plan.script.send.sum() if plan.script else 0) == (totals(trace)["net_recv"]["amount"] or 0)


def test_a_pause_counts_from_the_action_that_woke_the_thread():
    first, second, woken = steps_of(cpu(0, 1, thread="b"), cpu(2, 100), cpu(103, 1, thread="b"))
    assert (second.waits, second.time) == ({first.row: False}, 1 * MS)
    assert (woken.waits, woken.time) == ({second.row: False}, 1 * MS)


def test_a_thread_that_wakes_long_after_any_other_action_keeps_its_own_pause():
    *_, timer = steps_of(cpu(0, 1, thread="b"), cpu(2, 10), cpu(500, 1, thread="b"))
    assert (timer.waits, timer.time) == ({}, 499 * MS)


def test_overlapping_rows_of_one_thread_do_not_wait_for_each_other():
    _, inside, after = steps_of(cpu(0, 10), row(2, "file_write", "data/f", 1, dur=9), cpu(12, 1))
    assert (inside.previous, inside.waits) == (None, {})
    assert (after.previous, after.waits, after.time) == (0, {1: False}, 1 * MS)


def test_across_sequences_only_open_and_close_bind_a_file():
    _, _, other, again, close = steps_of(
        row(0, "file_open", "data/f"),
        row(1, "file_write", "data/f", 9),
        row(2, "file_read", "data/f", 9, sequence=1),
        row(3, "file_write", "data/f", 9),
        row(4, "file_close", "data/f"),
    )
    assert (other.waits, other.previous) == ({0: True}, None)
    assert again.waits == {}
    assert close.waits == {2: True}


def test_rate_moves_anchors_and_states_but_no_pause():
    rows = (
        cpu(0, 1),
        cpu(4000, 1, sequence=1),
        row(4100, "location", "gps/l1", dur=2000, sequence=1),
        cpu(4501, 1, sequence=1),
    )
    _, anchor, begins, ends, later = steps_of(*rows, rate=2)
    assert (anchor.anchor, later.time) == (2 * S, 500 * MS)
    assert (begins.anchor + begins.time, ends.anchor + ends.time) == (2050 * MS, 3050 * MS)
    later = steps_of(*rows, rate=2, timing="absolute")[-1]
    assert (later.absolute, later.anchor + later.time) == (True, 2250.5 * MS)


def test_a_wake_lock_ends_after_the_last_action_that_it_covered():
    _, ends, work = steps_of(row(0, "wakelock", "partial/w", dur=30), cpu(1, 20))
    assert (ends.absolute, ends.waits, ends.time) == (False, {work.row: False}, 9 * MS)


@pytest.mark.parametrize("others", [[], [cpu(1, 1), cpu(20, 1, sequence=1, anchor="alarm")]])
def test_a_wake_lock_over_nothing_or_over_another_anchor_keeps_its_end(others):
    ends = steps_of(row(0, "wakelock", "partial/w", dur=30), *others)[1]
    assert (ends.absolute, ends.time) == (True, 30 * MS)


def test_the_host_waits_the_recorded_time_less_the_round_trip():
    rows = (
        row(0, "net_connect", "tcp/c", 40 * MS, dur=40),
        row(50, "net_send", "tcp/c", 200),
        row(150, "net_recv", "tcp/c", 999),
    )
    assert script_of(*rows) == [(200, 60, 999, -1)]
    assert steps_of(*rows)[-1].extra == 100 * MS


@pytest.mark.parametrize(
    ("resource", "sends", "padding"),
    [("tcp/c", [3], 5), ("tcp/c", [3, 5], 0), ("tcp/c", [], 8), ("udp/c", [3, 12], 9), ("udp/c", [], 12)],
)
def test_padding_is_the_least_that_makes_room_for_the_tag(resource, sends, padding):
    rows = [
        row(0, "net_connect", resource),
        *(row(1, "net_send", resource, n) for n in sends),
        row(2, "net_recv", resource, 5),
    ]
    assert make_plan(trace_of(rows)).padding_bytes == padding


def test_a_push_starts_its_sequence_and_has_no_alarm():
    rows = cpu(0, 1), cpu(9000, 0.1, sequence=1, anchor="push"), row(9000.1, "net_recv", "tcp/c", 50, sequence=1)
    rows += (cpu(20_000, 1, sequence=2, anchor="alarm"),)
    _, woken, push, _ = steps_of(*rows)
    assert (push.operation, woken.previous) == (PUSH, push.row)
    assert script_of(*rows, rate=2) == [(0, 0, 50, 4500.1 * MS)]
    assert make_plan(trace_of(rows)).entries["alarms"].tolist() == [0, 20 * S]


def test_data_that_a_busy_reader_found_waiting_leaves_with_the_data_before_it():
    rows = [row(0, "net_connect", "tcp/c"), row(0, "net_send", "tcp/c", 50)]
    for start in (10, 110):
        rows += [row(start, "net_recv", "tcp/c", 16_000), cpu(start, 20), row(start + 20, "net_recv", "tcp/c", 16_000)]
    assert script_of(*rows) == [(50, 10, 32_000, -1), (50, 100, 32_000, -1)]
    assert script_of(*rows, timing="absolute") == [(50, 0, 16_000, ms * MS) for ms in (10, 30, 110, 130)]


def test_samples_keep_their_times_and_lose_their_headers():
    rows = [row(ms, "net_send", "tcp/sampled", 15_000, dur=1000, offset=10) for ms in (0, 1000)]
    first, second = decode(make_plan(trace_of(rows, sources={"net_send": Source("counters", "sampled", "ip")})))
    assert (first.amount, second.anchor, second.time) == (15_000 - 520, S, 0)


def test_dummy_files_hold_only_what_is_read_before_it_is_written():
    plan = make_plan(
        trace_of(
            [
                row(0, "file_read", "data/old", 100, offset=1000),
                row(1, "file_open", "external/new"),
                row(2, "file_write", "external/new", 5000),
                row(3, "file_read", "external/new", 5000),
            ]
        ),
        scale=Scale(file=2),
    )
    assert plan.entries["file_size"].tolist() == [2200, -1]
    assert plan.needs.disk_bytes == {"data": 2200 + 4096, "external": 10_000 + 4096}


def test_connections_past_a_phones_limit_are_opened_and_closed_in_the_run():
    count = MOST_LEFT_OPEN + 40
    plan = make_plan(trace_of([row(number, "net_send", f"tcp/c{number}", 10) for number in range(count)]))
    assert len(plan.entries["connection_open"]) == MOST_LEFT_OPEN
    assert plan.workload.actions.kind.value_counts()[["net_connect", "net_close"]].tolist() == [40, 40]
    assert "adds 40 connects" in plan.workload.meta.notes[-1]


def test_more_types_of_state_than_the_plan_can_name_are_refused():
    with pytest.raises(UserError, match="1,000 types"):
        make_plan(trace_of([row(0, "sensor", f"type{n}/s1", dur=1) for n in range(1001)]))
