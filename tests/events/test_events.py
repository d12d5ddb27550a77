import random
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.traces.make import trace_of
from tracemix.traces.events import Rules, redetected, with_sequences
from tracemix.traces.table import KINDS

RESOURCES = {"net": "tcp/c1", "file": "data/f1", "wakelock": "partial/w1", "location": "gps/l1"}


def row(t, kind, dur=0.0, thread="main", **more):
    amount = round(dur * 1e9) if kind == "cpu" else 500 * kind.endswith(("send", "recv", "write"))
    return {
        "t_ns": round(t * 1e9),
        "dur_ns": round(dur * 1e9),
        "kind": kind,
        "thread": thread,
        "app": "app",
        "amount": amount,
        "resource": RESOURCES.get(kind.split("_")[0], ""),
    } | more


def detect(rows):
    return with_sequences(trace_of(rows)).actions


def anchors(rows):
    found = detect(rows).query("anchor != ''")
    return [(round(t / 1e9, 3), why) for t, why in zip(found.t_ns, found.anchor, strict=True)]


START = row(0, "cpu", 0.01)


@pytest.mark.parametrize("kind", ["alarm", "job", "foreground", "screen"])
def test_a_mark_begins_a_sequence_that_the_work_after_it_joins(kind):
    rows = [START, row(5, kind, thread="system"), row(5.02, "cpu", 0.05)]
    assert anchors(rows) == [(0, "start"), (5, kind)]
    assert list(detect(rows).sequence) == [0, 1, 1]


def test_an_alarm_with_its_wake_lock_and_job_is_one_event():
    rows = [START, row(5, "wakelock", 1), row(5.003, "alarm"), row(5.01, "job")]
    assert anchors(rows) == [(0, "start"), (5, "alarm")]


def test_work_after_a_second_of_idleness_is_an_anchor():
    rows = [START, row(0.9, "cpu", 0.01), row(2.5, "cpu", 0.01)]
    assert anchors(rows) == [(0, "start"), (2.5, "idle")]


@pytest.mark.parametrize("wait", [0.05, 3, 60])
def test_a_reply_belongs_to_its_request_however_slow(wait):
    rows = [
        row(0, "net_send"),
        row(0.02, "alarm", thread="other"),
        row(wait - 0.0002, "cpu", 0.0001, thread="reader"),
        row(wait, "net_recv", thread="reader"),
        row(wait + 0.001, "cpu", 0.01, thread="reader"),
    ]
    assert list(detect(rows).sequence)[2:] == [0, 0, 0]


def test_the_app_is_not_idle_while_a_reply_is_outstanding():
    rows = [row(0, "net_send"), row(2, "cpu", 0.01, thread="spinner"), row(4, "net_recv")]
    assert anchors(rows) == [(0, "start")]


def test_pushes_take_the_burst_before_them_and_survive_acknowledgements():
    rows = [row(0, "net_connect"), row(0.1, "net_send"), row(0.2, "net_recv")]
    for t in (7, 11, 30):
        rows += [row(t, "cpu", 0.0002), row(t + 0.0003, "net_recv")]
        rows += [row(t + 0.01, "net_send", amount=4)]
    assert anchors(rows) == [(0, "start"), (7, "push"), (11, "push"), (30, "push")]


def test_a_chain_of_slow_replies_has_no_pushes():
    rows = [row(0, "net_send", amount=40)]
    for t in (3, 6, 9, 12):
        rows += [row(t, "net_recv"), row(t + 0.01, "net_send", amount=40)]
    assert anchors(rows) == [(0, "start")]


def test_periodic_work_with_jitter_is_found_beside_steady_work():
    rng = random.Random(1)
    ticks = np.cumsum([2 * rng.uniform(0.85, 1.15) for _ in range(12)]).round(3)
    steady = [row(i * 0.02, "file_write", thread="writer") for i in range(1400)]
    rows = steady + [row(t, "cpu", 0.02, thread="timer") for t in ticks]
    assert anchors(rows) == [(0, "start")] + [(t, "periodic") for t in ticks]
    assert set(detect(rows).query("thread == 'writer'").sequence) == {0}


def test_the_later_steps_of_periodic_work_are_not_anchors():
    rows = [START]
    for t in range(5, 45, 5):
        rows += [row(t, "net_send"), row(t + 0.3, "net_recv"), row(t + 0.7, "file_write")]
        rows += [row(t + 0.002, "cpu", 0.01, thread="worker")]
    assert anchors(rows)[1:] == [(t, "periodic") for t in range(5, 45, 5)]


def test_wakings_at_the_interval_of_a_location_request_are_fixes():
    rows = [START, row(0.01, "location", 20, amount=2 * 10**9)]
    rows += [row(t + 0.7, "cpu", 0.01) for t in range(2, 18, 2)]
    assert anchors(rows)[1:] == [(t + 0.7, "location") for t in range(2, 18, 2)]


def test_running_work_stays_in_its_sequence_when_an_alarm_fires():
    rows = [row(i * 0.03, "cpu", 0.01, thread="busy") for i in range(200)]
    rows += [row(3, "alarm", thread="timer"), row(3.001, "cpu", 0.5, thread="timer")]
    found = detect(rows).groupby("thread", observed=True).sequence.agg(set)
    assert found.to_dict() == {"busy": {0}, "timer": {1}}


def test_housekeeping_and_samples_neither_hide_idleness_nor_begin_sequences():
    rows = [START, row(4.35, "cpu", 0.02)]
    rows += [row(i / 10, "cpu", 0.0001) for i in range(1, 80)]
    rows += [row(t, "net_recv", 1, resource="tcp/sampled") for t in range(1, 8)]
    assert anchors(rows) == [(0, "start"), (4.35, "idle")]


def test_apps_do_not_hide_each_others_idleness():
    rows = [row(i * 0.05, "cpu", 0.01, app="busy") for i in range(200)]
    assert anchors([*rows, row(5.02, "cpu", 0.01)]) == [(0, "start"), (5.02, "idle")]


def test_given_sequences_are_kept():
    rows = [row(0, "cpu", 0.01, sequence=7, anchor="job"), row(0.02, "cpu", 0.01), row(9, "alarm")]
    found = detect(rows)
    assert list(found.sequence) == [7, 7, 8]
    assert list(found.anchor) == ["job", "", "alarm"]
    complete = with_sequences(trace_of(rows))
    assert with_sequences(complete) is complete


any_row = st.builds(
    row,
    st.integers(0, 40).map(lambda n: n**3 / 4000),
    st.sampled_from(KINDS),
    st.sampled_from([0, 0.0001, 0.01, 2]),
    st.sampled_from(["a", "b"]),
    app=st.sampled_from(["x", "x", "y"]),
)


@given(st.lists(any_row, min_size=1, max_size=40))
def test_every_sequence_has_one_app_and_a_reason_on_its_first_row_only(rows):
    found = detect(rows)
    assert (found.sequence >= 0).all()
    assert list(found.anchor != "") == list(~found.sequence.duplicated())
    assert found.groupby("sequence").app.nunique().max() == 1


def pushes(rows):
    return [t for t, why in anchors(rows) if why == "push"]


@pytest.mark.parametrize("reconnects", [False, True])
def test_the_answers_of_long_polls_are_pushes(reconnects):
    times, rows = [0, 7, 7.6, 19, 22, 31], []
    for number, (asked, answered) in enumerate(pairwise(times)):
        on = {"resource": f"tcp/c{number * reconnects}"}
        rows += [row(asked + 0.01, "net_send", **on), row(answered, "net_recv", **on)]
    assert pushes(rows) == times[1:]


def test_slow_replies_with_pauses_between_them_are_not_long_polls():
    rows = [row(t + late, kind) for t in range(0, 100, 10) for late, kind in ((0, "net_send"), (7, "net_recv"))]
    assert pushes(rows) == []


def test_data_after_a_kind_of_send_that_gets_no_answer_is_a_push():
    reports = [row(t, "net_send", amount=260) for t in range(0, 40, 5)]
    request = [row(41, "net_send", amount=900), row(42.5, "net_recv")]
    assert pushes(reports + request + [row(t, "net_recv") for t in (11, 23.5)]) == [11, 23.5]


def test_pushes_may_come_close_together_where_they_are_the_habit():
    assert pushes([START, *(row(t, "net_recv") for t in (5, 12, 12.5, 20))]) == [5, 12, 12.5, 20]


def test_the_pieces_of_a_slowly_read_reply_are_not_pushes():
    rows = [START, *(row(t + piece * 0.4, "net_recv") for t in (5, 12, 20) for piece in range(6))]
    assert pushes(rows) == [5, 12, 20]


def test_workers_that_a_reply_wakes_are_not_timers():
    rows = [START]
    for number, t in enumerate(range(3, 40, 3)):
        reply = t + 0.3 + number % 3 * 0.2
        rows += [row(t, "net_send"), row(reply, "net_recv", thread=f"reader{number % 5}")]
        rows += [row(reply + 0.002, "cpu", 0.01, thread="worker")] * (number % 2)
    assert [t for t, _ in anchors(rows)] == [0, *range(3, 40, 3)]


def test_a_thread_that_mostly_wakes_the_app_is_an_anchor_also_while_it_is_busy():
    taps = [3, 5, 11, 14.5, 22]
    rows = [START, row(14, "alarm"), row(14.01, "cpu", 0.9), *(row(t, "cpu", 0.01, thread="input") for t in taps)]
    assert [t for t, why in anchors(rows) if why == "idle"] == taps


def test_a_push_whose_reader_waits_for_a_core_is_one_anchor():
    rows = [START, row(5, "cpu", 0.04, amount=100_000), row(5.04, "net_recv")]
    assert anchors(rows) == [(0, "start"), (5, "push")]


def test_other_rules_replace_a_traces_own_anchors():
    trace = with_sequences(trace_of([START, row(3, "cpu", 0.01)]))
    assert list(trace.actions.anchor) == ["start", "idle"]
    assert list(redetected(trace, Rules(idle_ns=5 * 10**9)).actions.anchor) == ["start", ""]


def test_a_timer_on_an_event_loop_is_found_during_a_download():
    ticks = [2, 7, 12.025, 17]
    download = [row(10, "net_send"), *(row(10.05 + n * 0.05, "net_recv") for n in range(60))]
    rows = [START, *download, *(row(t, "file_write") for t in ticks)]
    assert [t for t, _ in anchors(rows)] == [0, 2, 7, 10, 12.025, 17]


def test_a_delayed_step_on_a_new_thread_stays_with_its_cause():
    taps = [3, 5, 11, 14.5, 22]
    rows = [START, *(row(t, "cpu", 0.01) for t in taps), *(row(t + 0.5, "file_write", thread=f"t{t}") for t in taps)]
    assert [t for t, _ in anchors(rows)] == [0, *taps]
