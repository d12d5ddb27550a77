"""Histograms, merged periods, and the search for a limit."""

import json
import math
from collections import Counter

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.traces.make import MS, S
from tracemix.replayer.stress.config import Bar, load_config
from tracemix.replayer.stress.periods import Delays, Period
from tracemix.replayer.stress.results import read_changes, write_periods
from tracemix.replayer.stress.schedule import make_schedule
from tracemix.replayer.stress.search import PRECISION, Search, Trial, gave_way

BAR = Bar(10 * MS, 0.01)


def histogram(delays):
    buckets = Counter(((shift := max(0, ns.bit_length() - 7)) << 6) + (ns >> shift) for ns in delays)
    pairs = [number for pair in buckets.items() for number in pair]
    least, most = min(delays, default=0), max(delays, default=0)
    return {"count": len(delays), "total": sum(delays), "least": least, "most": most, "buckets": pairs}


def record(t_s, ok=(), failed=(), dur_ns=S, gauges=None, **counts):
    counts = {"sent": len(ok) + len(failed), "cpu_ns": 0, **counts}
    period = {"event": "period", "t_ns": t_s * S, "dur_ns": dur_ns, "counts": counts, "gauges": gauges or {}}
    return {**period, "ok": histogram(ok), "failed": histogram(failed)}


def log_of(path, *records, tail=""):
    path.write_text("".join(json.dumps(each, separators=(",", ":")) + "\n" for each in records) + tail)
    return path


@given(st.lists(st.lists(st.integers(0, 10**13), min_size=1, max_size=300), min_size=1, max_size=3))
def test_the_p99_of_merged_histograms_is_that_of_all_their_delays(parts):
    merged, delays = Delays(), sorted(ns for part in parts for ns in part)
    for part in parts:
        merged.add(Delays.of(histogram(part)))
    assert merged.percentile(0.99) == pytest.approx(delays[math.ceil(0.99 * len(delays)) - 1], rel=0.008)
    assert (merged.least, merged.most, merged.total) == (delays[0], delays[-1], sum(delays))


def test_devices_are_merged_by_period_even_if_one_dies(tmp_path):
    whole = log_of(tmp_path / "a", record(0, [MS] * 3), record(1, [MS]), record(2, [5 * MS], dur_ns=4 * MS))
    dying = log_of(tmp_path / "b", record(0, [5 * MS], [S], gauges={"in_flight": 7}), tail='{"event":"period","t_n')
    schedule = make_schedule(load_config({"duration": "2s", "start": 3}), 1)
    totals = write_periods(tmp_path / "periods.csv", [whole, dying], schedule).totals()
    periods = pd.read_csv(tmp_path / "periods.csv")
    assert periods[["ok", "failed", "ok_mean_ms", "devices", "dur_s"]].values.tolist() == [
        [4, 1, 2, 2, 1],
        [2, 0, 3, 1, 1.004],
    ]
    assert periods["memory_mb"].isna().all()
    assert (totals["ok"], totals["failed_max_ms"], totals["unfinished"]) == (6, 1000, 7)


def test_a_live_change_replaces_those_planned_for_later(tmp_path):
    log = log_of(tmp_path / "log", {"event": "change", "t_ns": 5, "level": 70, "hold_ns": 0})
    assert read_changes(log, [(2, 10), (5, 20), (9, 30)]) == [(2, 10), (5, 70)]


def trial(rate, delay_ns, host_busy=0.1, failed=0, **counts):
    return Trial(rate, Period.of(record(0, [delay_ns] * 100, [S] * failed, **counts)), S, host_busy)


def search(delay_at, start=10, most=10**6):
    found = Search(BAR, start, 0.2, most)
    while found.rate is not None:
        found.learn(trial(found.rate, delay_at(found.rate)))
    return found.result()


@given(st.floats(0.3, 500_000), st.floats(0.2, 10**6))
def test_the_search_brackets_the_limit_from_any_start(limit, start):
    found = search(lambda rate: MS if rate <= limit else S, start)
    assert found["rate"] <= limit < found["failed_at"] <= found["rate"] * (1 + PRECISION)


def test_one_hiccup_does_not_end_the_search():
    found = Search(BAR, 10, 1, 100)
    found.learn(trial(10, MS))
    found.learn(trial(20, MS, failed=2))
    assert found.rate == 20
    found.learn(trial(20, MS))
    assert found.rate == 40


def test_a_search_may_find_no_limit_or_no_good_rate():
    assert [search(lambda rate: MS, most=50)[key] for key in ("rate", "failed_at", "resource")] == [50, None, None]
    assert [search(lambda rate: S)[key] for key in ("rate", "resource")] == [None, "own_length"]


@pytest.mark.parametrize(
    ("broken", "resource"),
    [
        ({"in_cpu_ns": 2 * S, "in_file_ns": S // 9, "in_queue_ns": 90 * S}, "device_cpu"),
        ({"in_cpu_ns": S // 9, "in_file_ns": 30 * S, "in_queue_ns": 90 * S}, "device_storage"),
        ({"in_net_ns": 90 * S, "host_busy": 0.97, "busy_ns": S // 2}, "remote_host"),
        ({"in_net_ns": 90 * S, "in_start_ns": 500 * S, "held_back": 9, "host_busy": 1.0}, "remote_host"),
        ({"in_net_ns": 90 * S, "host_busy": 0.55, "busy_ns": S}, "engine"),
        ({"in_start_ns": 90 * S}, "engine"),
        ({"in_net_ns": 90 * S}, "network"),
    ],
)
def test_what_gave_way(broken, resource):
    assert gave_way(trial(10, MS, in_net_ns=S // 10), trial(20, S, **broken)) == resource
