"""The real engine against the real remote host. Times are checked only for order and for never being early."""

import hashlib
import os

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import tracemix
from tests.replayer.traces import cpu, row, tangled_traces
from tests.traces.make import MS, trace_of
from tracemix.traces.table import BYTE_KINDS
from tracemix.traces.totals import totals

pytestmark = pytest.mark.alone

SESSION = [
    cpu(0, 5, anchor="start"),
    row(0, "location", "gps/l1", dur=300),
    row(10, "file_open", "data/f1"),
    row(11, "file_read", "data/f1", 3_000_000, offset=4096),
    row(12, "file_write", "data/f1", 70_000, thread="b"),
    row(13, "file_sync", "data/f1", thread="b"),
    row(14, "file_close", "data/f1"),
    row(15, "file_delete", "data/f1"),
    row(20, "net_connect", "tcp/c1"),
    row(21, "net_send", "tcp/c1", 3),
    row(60, "net_recv", "tcp/c1", 2_000_000),
    row(61, "net_send", "udp/c2", 100),
    row(80, "net_recv", "udp/c2", 90_000),
    row(400, "net_recv", "tcp/c1", 500, sequence=1, anchor="push"),
    row(401, "net_send", "tcp/c1", 300_000, sequence=1),
    row(402, "net_close", "tcp/c1", sequence=1),
]


def moved(trace):
    return {kind: totals(trace)[kind]["amount"] or 0 for kind in BYTE_KINDS}


@pytest.mark.parametrize("timing", ["anchored", "absolute"])
def test_an_outside_recording_sees_the_traces_bytes_and_the_padding(replay, timing):
    trace = trace_of(SESSION)
    run = replay(trace, timing=timing, record=True)
    assert run.ok
    assert moved(run.replayed) == moved(trace)
    assert run.summary["network"]["padding_bytes"] == 5
    assert moved(run.observed) == {**moved(trace), "net_send": moved(trace)["net_send"] + 5}
    host = run.summary["network"]["host"]["after_zero"]
    assert (host["bytes_received"], host["bytes_sent"]) == (moved(run.observed)["net_send"], moved(trace)["net_recv"])
    assert run.observed.actions.query("kind == 'net_recv' and amount == 500").t_ns.item() >= 400 * MS
    assert run.summary["not_exercised"] == ["location"]
    assert run.summary["totals"]["location"]["count"] is None


@settings(max_examples=6, phases=[Phase.generate])
@given(tangled_traces(150, 200), st.sampled_from(["anchored", "absolute"]), st.sampled_from([0.5, 1, 4]))
def test_any_trace_replays_whole(replay, trace, timing, rate):
    run = replay(trace, timing=timing, rate=rate)
    assert run.summary["failures"]["reasons"] == {}
    assert moved(run.replayed) == moved(trace)
    assert run.summary["engine"]["steps_not_run"] == 0


def test_less_work_ends_a_sequence_sooner_and_no_anchor_is_early(replay):
    trace = trace_of([cpu(0, 400), row(400, "file_write", "data/f", 1), cpu(600, 1, sequence=1, anchor="alarm")])
    anchored = replay(trace, scale="cpu=0.01").replayed.actions
    absolute = replay(trace, scale="cpu=0.01", timing="absolute").replayed.actions
    assert anchored.t_ns[1] < 400 * MS <= absolute.t_ns[1]
    assert anchored.t_ns[2] >= 600 * MS


def test_a_burst_is_fixed_work_or_fixed_time(replay):
    slow_phone = trace_of([cpu(0, 200)], cpu_speed={"hotspot/1": 1e6})
    work, time = (replay(slow_phone, cpu=mode) for mode in ("work", "time"))
    assert work.summary["cpu_speed"] == {"runtime": "hotspot/1", "iterations_per_s": 1_000_000, "source": "trace"}
    assert work.summary["totals"]["cpu"]["amount"] < 50 * MS < 199 * MS < time.summary["totals"]["cpu"]["amount"]
    assert time.summary["engine"]["cpu_s"] > 0.19


def test_a_run_keeps_the_idle_end_of_its_trace_or_its_window(replay):
    assert replay(trace_of([cpu(0, 1)], duration_ns=2400 * MS), rate=4).summary["duration_s"] >= 0.6
    assert replay(trace_of([cpu(0, 1)]), window="300ms").summary["duration_s"] >= 0.3


def test_more_files_than_a_phone_can_hold_open_replay(replay):
    trace = trace_of([row(n / 100, "file_write", f"data/f{n % 700}", 10) for n in range(1400)])
    assert moved(replay(trace).replayed) == moved(trace)


def test_a_label_is_never_a_path_and_nothing_is_left(replay, tmp_path):
    victim = tmp_path / "victim"
    victim.write_text("mine")
    names = [f"data/{victim}", f"data/../../../../../..{victim}", str(victim), "../victim"]
    trace = trace_of([row(1, kind, name, 4) for name in names for kind in ("file_write", "file_delete")])
    run = replay(trace, scratch=tmp_path / "scratch")
    assert run.ok
    assert victim.read_text() == "mine"
    assert os.listdir(tmp_path / "scratch") == []
    assert sorted(os.listdir(run.folder)) == [".tracemix", "replayed.parquet", "run.json", "workload.parquet"]


def test_the_command_writes_a_report_and_keeps_an_earlier_run(cli, tmp_path):
    path = tracemix.write_trace(trace_of(SESSION), tmp_path / "t.parquet").path
    command = ("replay", path, "-o", tmp_path / "run", "--device", "local", "--scale", "net=2,file=0.5")
    done = cli(*command, "--json")
    assert (done.code, done.json["status"]) == (0, "ok")
    assert done.json["totals"]["net_recv"]["amount"] == 2 * 2_090_500
    assert done.json["fidelity"]["curves"]["file_read"]["total_error"] == 0
    assert (tmp_path / "run" / "report.html").exists()
    again = cli(*command)
    assert (again.code, "--force" in again.err) == (2, True)


def test_a_trace_that_was_edited_is_not_cited_by_its_files_hash(replay, tmp_path):
    trace = tracemix.write_trace(trace_of([cpu(0, 1)]), tmp_path / "t.parquet")
    of_file = hashlib.sha256(trace.path.read_bytes()).hexdigest()
    assert replay(trace).summary["workload"]["sha256"] == of_file
    trace.actions["amount"] *= 2
    assert replay(trace).summary["workload"]["sha256"] != of_file
