"""The engine's dispatcher on a virtual clock: exact loads, and days in seconds."""

import json
import math
from fractions import Fraction
from pathlib import Path

import pandas as pd
import pytest

from tests.android_app.jvm import BUNDLED, compile_java, run_java
from tests.stress.support import burst
from tests.traces.make import MS, S, trace_of
from tracemix.replayer.plan_file import write_plan
from tracemix.replayer.stress.config import load_config
from tracemix.replayer.stress.periods import Period
from tracemix.replayer.stress.plan import make_stress_plan
from tracemix.traces.scaling import Scale


@pytest.fixture(scope="module")
def classes(tmp_path_factory, need):
    need("javac")
    jar = BUNDLED / "engine.jar"
    return [jar, compile_java([Path(__file__).parent / "java"], tmp_path_factory.mktemp("classes"), [jar])]


@pytest.fixture
def simulate(classes, tmp_path):
    def run(trace, late_ns=0, **config):
        plan = make_stress_plan(trace, load_config(config), Scale())
        write_plan(plan.for_one_device()[0], tmp_path / "plan")
        done = run_java(
            classes,
            "-XX:MarkSweepAlwaysCompactCount=1",
            "org.tracemix.engine.VirtualStress",
            late_ns,
            tmp_path / "plan",
        )
        assert done.returncode == 0, done.stderr
        records = map(json.loads, done.stdout.splitlines())
        rows = [{**Period.of(record).row(), "heap_bytes": record.get("heap_bytes")} for record in records]
        return pd.DataFrame(rows), plan.schedule

    return run


def due_each_second(schedule, seconds):
    """Worked out in fractions, apart from the engine's own sums. Periods are whole seconds here."""
    total, counts = Fraction(0), [0]
    for second in range(seconds):
        changed = [level for at, level in schedule.changes if at <= second * S]
        within = second * S % (schedule.cycle_ns or 10**18)
        level = (changed or [level for at, level in schedule.segments if at <= within])[-1]
        total += Fraction(level).limit_denominator(10**6)
        counts.append(math.ceil(total))
    return list(pd.Series(counts).diff()[1:])


MODELS = [
    {"start": 333.3},
    {"start": 0, "step": 70, "period": "2s", "max": 500},
    {"start": 0.4, "range": [0, 300], "period": "3s", "changes": [{"at": "12s", "to": 0}, {"at": "15s", "to": 7}]},
]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("mode", ["gentle", "explosive"])
def test_every_second_gets_exactly_its_load(simulate, model, mode):
    periods, schedule = simulate(burst(), duration="20s", mode=mode, **model)
    wanted = due_each_second(schedule, 20)
    assert list(periods["target"][:20]) == list(periods["sent"][:20]) == wanted
    assert periods["ok"].sum() == sum(wanted)
    assert periods["ok_max_ms"].max() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(("mode", "tenths"), [("gentle", [10] * 10), ("explosive", [100] + [0] * 9)])
def test_explosive_fires_a_second_at_once_and_gentle_spreads_it(simulate, mode, tenths):
    periods, _ = simulate(burst(), duration="2s", start=100, mode=mode, interval="100ms")
    assert list(periods["sent"]) == list(periods["target"]) == tenths * 2


def test_at_the_limit_in_flight_arrivals_keep_their_due_time_and_none_is_skipped(simulate):
    periods, _ = simulate(burst(100 * MS), duration="10s", start=100, in_flight=5, timeout="2s")
    assert list(periods["target"][:10]) == [100] * 10
    assert periods["in_flight"].max() == 5
    assert periods["ok_mean_ms"][1] > 700
    assert periods["failed_not_started"].sum() == periods["failed"].sum() == 1000 - periods["ok"].sum() > 350
    assert periods["failed_min_ms"].min() == 2000


def test_sequences_are_fired_in_turn_with_their_pauses_and_lateness_does_not_add_up(simulate):
    rows = [{"t_ns": i * 2 * MS, "dur_ns": MS, "kind": "cpu", "amount": MS, "sequence": 0} for i in range(100)]
    trace = trace_of([*rows, {"t_ns": 5 * S, "dur_ns": MS, "kind": "cpu", "amount": MS, "sequence": 1}])
    periods, _ = simulate(trace, late_ns=200_000, duration="6s", start=1)
    assert list(periods["ok_mean_ms"][:6]) == pytest.approx([199, 1] * 3, abs=0.5)


def test_queued_keeps_a_number_in_flight(simulate):
    periods, _ = simulate(burst(10 * MS), duration="6s", mode="queued", start=2, step=3, period="2s")
    assert list(periods["users"][:6]) == [2, 2, 5, 5, 8, 8]
    assert list(periods["sent"][:6]) == [200, 200, 500, 500, 800, 800]


@pytest.mark.parametrize("pace", [{"rate": 50}, {"think": "19.75s"}])
def test_thinking_users_reach_the_rate_in_every_second(simulate, pace):
    periods, _ = simulate(burst(250 * MS), duration="120s", mode="queued", start=1000, **pace)
    assert set(periods["sent"][:120]) == {50}


def test_a_wanted_rate_holds_while_the_number_of_users_changes(simulate):
    periods, _ = simulate(burst(250 * MS), duration="60s", mode="queued", start=100, range=[0, 900], rate=50)
    assert set(periods["sent"][:60]) == set(periods["target"][:60]) == {50}


def test_too_few_users_fall_short_of_the_wanted_rate(simulate):
    periods, _ = simulate(burst(250 * MS), duration="10s", mode="queued", start=5, rate=50)
    assert set(periods["sent"][:10]) == {20}


def test_fifteen_days_pass_without_drift_or_growth(simulate):
    load = {"start": 1, "range": [0, 4], "period": "10s"}
    periods, schedule = simulate(burst(), late_ns=300_000, duration="15d", interval="10min", **load)
    periods, levels = periods[: 15 * 144], [level for _, level in schedule.segments]
    wanted = [10 * sum(levels[(60 * row + i) % len(levels)] for i in range(60)) for row in range(15 * 144)]
    assert list(periods["sent"]) == list(periods["ok"]) == wanted
    assert periods["ok_max_ms"].max() <= 1.3
    assert periods["ok_mean_ms"].max() - periods["ok_mean_ms"].min() < 0.03
    # The first reading is 2 MB above all later ones.
    heap = periods["heap_bytes"].dropna()[1:]
    assert len(heap) >= 9
    assert heap.max() - heap.min() < 100_000
