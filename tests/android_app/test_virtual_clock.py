"""The real engine on a virtual phone that suspends whenever it may: hours of standby, and a day in a small heap."""

import json
from dataclasses import replace

import numpy as np
import pytest

from tests.android_app.jvm import SOURCES, TEST_SOURCES, compile_java, run_java
from tests.android_app.plans import row, write_plan
from tests.android_app.workloads import day, jumble, standby
from tests.traces.make import MS, S, trace_of
from tracemix.replayer.log import DONE, FAILED, read_log
from tracemix.replayer.steps import STATE_OFF


@pytest.fixture(scope="module")
def classes(need, tmp_path_factory):
    need("javac")
    return compile_java([SOURCES / "engine", TEST_SOURCES / "virtual"], tmp_path_factory.mktemp("virtual"))


def run_virtually(classes, folder, plan):
    """The virtual phone's account, with the engine's own under "engine", and the engine's log."""
    done = run_java([classes], "-Xmx128m", "org.tracemix.virtual.VirtualPhone", folder, timeout=280)
    assert done.returncode == 0, done.stderr
    account = {**json.loads(done.stdout), "engine": json.loads((folder / "result.json").read_text())}
    assert account["state"] == "done", account
    log = read_log(folder / "log.bin", plan.workload, plan.rows)
    (folder / "log.bin").unlink()
    return account, log


@pytest.fixture
def replay(classes, tmp_path):
    """Replays a trace, all of which must succeed."""

    def run(trace, **settings):
        account, log = run_virtually(classes, tmp_path, write_plan(trace, tmp_path / "plan", **settings))
        assert account["engine"]["failure_reasons"] == {}
        assert log.steps_missing == 0
        assert (log.status == DONE).all()
        assert account["locks_left"] == 0
        return log, account

    return run


def delays_ms(log, *anchors):
    """How long after its time in the trace each row with one of these anchors began."""
    chosen = log.workload.actions["anchor"].isin(anchors).to_numpy()[log.row] & (log.operation != STATE_OFF)
    return (log.records["start"][chosen] - log.workload.ints("t_ns")[log.row[chosen]]) / MS


@pytest.mark.parametrize(("timing", "seed"), [("anchored", 1), ("anchored", 2), ("absolute", 3)])
def test_eight_hours_of_standby_keep_time_and_let_the_phone_sleep(replay, timing, seed):
    run_ns = 8 * 3600 * S
    log, account = replay(standby(8, seed), timing=timing, cpu="time")
    timers, pushes = delays_ms(log, "start", "alarm", "job", "periodic", "idle"), delays_ms(log, "push")
    print(f"{len(timers)} timers, at most {timers.max():.1f} ms late; {len(pushes)} pushes, {pushes.max()}; {account}")
    assert len(timers) > 500
    assert 0 <= timers.min() <= timers.max() <= 50
    assert len(pushes) > 50
    assert 0 <= pushes.min() <= pushes.max() <= 200
    assert account["added_awake_ns"] <= 0.01 * run_ns
    assert account["asleep_ns"] >= 0.98 * run_ns
    assert account["engine"]["own_lock_ns"] == pytest.approx(account["own_lock_ns"], rel=0.01)


@pytest.mark.parametrize(("timing", "seed"), [("anchored", 1), ("anchored", 2), ("absolute", 3)])
def test_pauses_of_any_length_end_on_time(replay, timing, seed):
    log, _ = replay(jumble(seed), timing=timing, cpu="time")
    assert 0 <= delays_ms(log, "periodic").min() <= delays_ms(log, "periodic").max() <= 50
    assert log.lateness()["max_ms"] <= 50


def test_a_push_that_never_comes_fails_and_holds_up_no_timer(classes, tmp_path):
    rows = [row("cpu", t, 1, amount=MS, anchor="periodic", sequence=n) for n, t in enumerate([0, 60_000, 300_000])]
    pushes = [row("net_recv", t, 0, "tcp/c1", 100, anchor="push", sequence=t) for t in (100_000, 400_000)]
    plan = write_plan(trace_of(rows + pushes), tmp_path / "plan", cpu="time")
    (tmp_path / "script").write_bytes(replace(plan.script, send=plan.script.send * 0).encode())
    account, log = run_virtually(classes, tmp_path, plan)
    assert log.count_by_kind(FAILED) == {"net_recv": 2}
    assert delays_ms(log, "periodic").max() <= 50
    assert log.end_ns <= (400 + 10.3) * S
    assert account["added_awake_ns"] <= S


def test_a_run_of_pushes_alone_has_no_alarm_after_each(replay):
    pushes = [row("net_recv", 60_000 * n, 0, "tcp/c1", 100, anchor="push", sequence=n) for n in range(1, 11)]
    _, account = replay(trace_of(pushes), cpu="time")
    assert account["engine"]["alarms"] == 1


def test_a_slow_reply_is_awaited_asleep(replay):
    rows = [
        row("net_send", 0, 0, "tcp/c1", 100, sequence=0),
        row("net_recv", 60_000, 0, "tcp/c1", 100, sequence=0),
        row("cpu", 60_001, 5, amount=5 * MS, sequence=0),
    ]
    log, account = replay(trace_of(rows), cpu="time")
    assert log.end_ns / MS == pytest.approx(60_006, abs=150)
    assert account["asleep_ns"] > 59 * S


def test_a_day_of_five_million_actions_fits_128_mb_and_never_reads_the_plan_again(replay):
    trace = day(5_000_000, seed=1)
    log, account = replay(trace)
    print(account)
    assert len(np.unique(log.row)) == len(trace) == 5_000_000
    assert account["engine"]["end_ns"] - account["engine"]["zero_ns"] >= 86_400 * S
