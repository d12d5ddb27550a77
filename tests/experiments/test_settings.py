"""The experiment file, and the schedule that it gives."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tracemix
from tests.experiments.support import written
from tests.phone.support import TCP, WORK, ending_at, row
from tracemix.experiments.design import load_design
from tracemix.experiments.schedule import Slot, schedule
from tracemix.experiments.settings import Experiment
from tracemix.traces.settings import read_settings


@given(st.integers(0, 1000), st.integers(2, 6), st.integers(1, 3), st.lists(st.booleans(), min_size=1, max_size=2))
def test_each_round_has_each_variant_once_and_more_rounds_only_append(seed, variants, workloads, idle):
    options = {"seed": seed, "warmup": 1, "pilot": 2, "idle": idle, "workloads": workloads, "variants": variants}
    slots = schedule(repetitions=4, **options)
    assert schedule(repetitions=6, **options)[: len(slots)] == slots
    assert len({slot.key for slot in slots}) == len(slots)
    sizes = Counter((slot.round, slot.device, slot.workload) for slot in slots if slot.phase == "measured")
    assert len(sizes) == 4 * len(idle) * workloads
    assert all(size == variants + idle[device] for (_, device, _), size in sizes.items())


def test_the_seed_decides_the_order_and_no_variant_is_favoured():
    options = {"warmup": 0, "pilot": 0, "idle": [False], "workloads": 1, "variants": 2, "repetitions": 1000}
    assert schedule(seed=1, **options) != schedule(seed=2, **options)
    assert 450 < sum(slot.variant for slot in schedule(seed=1, **options)[::2]) < 550


def design_of(path):
    return load_design(read_settings(path, Experiment), {}, path.parent)


def test_one_window_holds_the_slowest_variant_and_a_phones_radio_tail(tmp_path):
    rows = WORK + TCP + ending_at(60_000)
    variants = {"a": None, "b": {"rate": 0.5, "timing": "absolute"}}
    design = design_of(written(tmp_path, rows, devices=["local", "X1"], variants=variants, window=None, tail=None))
    assert [design.window_ns(device, 0) / 1e9 for device in (0, 1)] == [126, 136]
    assert design.settings.device_names == ["computer", "phone"]


def test_a_fixed_brightness_replaces_the_workloads(tmp_path):
    design = design_of(written(tmp_path, [row(0, "screen", "", 200, 50), *WORK], brightness=30))
    totals = tracemix.info(design.trace_for(Slot("measured", 1, 0, 0, 0)))["totals"]
    assert (totals["screen"]["amount"], totals["file_write"]["amount"]) == (30, 100_000)


def test_lists_and_mappings_by_name_mean_the_same(tmp_path):
    listed = [{"name": "a"}, {"Name": "b", "SETUP": [{"run": "x"}], "reboot": "yes", "scale": {"cpu": 2}}]
    mapped = {"a": None, "b": {"setup": "x", "reboot": True, "scale": "cpu=2"}}
    first = read_settings(written(tmp_path, variants=listed, waive=["hot", "Low battery"]), Experiment)
    assert first == read_settings(written(tmp_path, variants=mapped, waive="hot, low-battery"), Experiment)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"variants": ["a"]}, "two or more"),
        ({"variants": ["a", "a"]}, "two are called 'a'"),
        ({"variants": ["a", "idle"]}, "idle baseline"),
        ({"variants": {"a": None, "b": {"verfy": "x"}}}, "Did you mean 'verify'"),
        ({"variants": {"a": None, "b": {"setup": {"phone": "x", "computer": "y"}}}}, "one of run, phone and computer"),
        ({"variants": {"a": None, "b": {"scale": "cpu"}}}, "variants[2].scale"),
        ({"variants": {"a": None, "b": {"reboot": True}}, "devices": "local"}, "is no phone"),
        ({"devices": {"serial": "local", "bypassed_battery": True}}, "is for a phone"),
        ({"devices": [{"name": "x"}, "S2"]}, "Give each its serial"),
        ({"waive": "chargin"}, "Did you mean 'charging'"),
        ({"measures": "log_joules"}, "no device has the meter"),
        ({"window": "5ms"}, "leaves no room"),
        ({"rest": 30}, "has no unit"),
        ({"repetitions": 9000}, "more than 10,000 runs"),
        ({"workloads": "absent.parquet"}, "There is no file"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(cli, tmp_path, settings, message):
    done = cli("experiment", written(tmp_path, **settings), "-o", tmp_path / "out")
    assert (done.code, message in done.err) == (2, True), done.err
    assert not (tmp_path / "out").exists()


def test_a_dry_run_needs_no_phone(cli, tmp_path):
    plan = cli("experiment", written(tmp_path, rest="1min", idle=None), "--dry-run", "--json").json
    assert Counter(run["variant"] for run in plan["runs"]) == {"a": 2, "b": 2, "idle": 2}
    assert plan["expected_s"] > 6 * 60


@pytest.mark.parametrize(("name", "in_front_s"), [("tracking", 0), ("messaging", 80)])
def test_a_piece_of_a_workload_keeps_its_background(tmp_path, name, in_front_s):
    (trace,) = design_of(written(tmp_path, workloads=[{"trace": name, "duration": "320s"}], window=None)).traces
    totals = tracemix.info(trace)["totals"]
    assert totals["foreground"]["seconds"] == in_front_s
    assert totals["wakelock"]["count"] > 10
