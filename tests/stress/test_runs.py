"""Whole stress runs on this computer, with the real engine and remote host."""

import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pandas as pd
import psutil
import pytest

import tracemix
from tests.stress.support import burst, exchange
from tests.traces.make import MS, S, trace_of
from tracemix.replayer.stress.steering import Steering

pytestmark = pytest.mark.alone


def stress(trace, folder, config, **options):
    run = tracemix.stress(trace, config, folder, **{"device": "local", "report": False, "cpu_speed": 1e8, **options})
    return run, pd.read_csv(run.folder / "periods.csv")


def row(t_ms, kind, resource="", amount=0, sequence=0, **more):
    return {"t_ns": int(t_ms * MS), "kind": kind, "resource": resource, "amount": amount, "sequence": sequence, **more}


EVERYTHING = [
    row(0, "wakelock", "partial/w1", dur_ns=9 * MS),
    row(0, "net_connect", "tcp/c1", MS, dur_ns=MS),
    row(1, "net_send", "tcp/c1", 3),
    row(1, "net_send", "tcp/c1", 2_000_000),
    row(1, "cpu", amount=MS // 10, dur_ns=MS, thread="t2"),
    row(3, "net_recv", "tcp/c1", 1_500_000),
    row(4, "file_open", "data/f1"),
    row(4, "file_write", "data/f1", 5000),
    row(5, "file_close", "data/f1"),
    row(5, "file_delete", "data/f1"),
    row(100, "net_recv", "tcp/c1", 700, sequence=1, anchor="push"),
    row(101, "file_read", "data/f2", 9000, sequence=1),
    row(102, "net_close", "tcp/c1", sequence=1),
    row(200, "net_send", "udp/c2", 40, sequence=2),
    row(201, "net_recv", "udp/c2", 70_000, sequence=2),
    row(202, "net_recv", "udp/c2", 0, sequence=2),
    row(300, "net_send", "tcp/c3", 50, sequence=3),
]


def test_every_kind_of_work_moves_exactly_its_bytes(tmp_path):
    run, periods = stress(trace_of(EVERYTHING), tmp_path / "run", {"duration": "1s", "start": 40}, scale="file=2")
    totals, host = run.summary["totals"], run.summary["devices"][0]["host"]
    assert run.ok
    assert totals["target"] == totals["sent"] == totals["ok"] == periods["ok"].sum() == 40
    # The push has become the reply to an 8-byte tag.
    assert totals["net_send_bytes"] == host["after_zero"]["bytes_received"] == 10 * (2_000_003 + 8 + 40 + 50)
    assert totals["net_recv_bytes"] == host["after_zero"]["bytes_sent"] == 10 * (1_500_000 + 700 + 70_000)
    assert (totals["file_write_bytes"], totals["file_read_bytes"]) == (10 * 10_000, 10 * 18_000)
    assert run.summary["not_exercised"] == ["wakelock"]
    assert {path.name for path in run.folder.iterdir()} == {".tracemix", "run.json", "periods.csv", "stress.yaml"}


def test_the_command_writes_statistics_and_a_report(cli, tmp_path):
    tracemix.write_trace(exchange(wait_ns=5 * MS), tmp_path / "t.parquet")
    (tmp_path / "s.yaml").write_text("duration: 2s\nmodel: linear\nstart: 20x\nstep: 30\nperiod: 1s\nmode: explosive\n")
    arguments = ["stress", tmp_path / "t.parquet", "--config", tmp_path / "s.yaml", "--device", "local", "-o"]
    finished = cli(*arguments, tmp_path / "run")
    assert finished.code == 0
    assert "Sent 70 sequences of a target of 70" in finished.out
    periods = pd.read_csv(tmp_path / "run" / "periods.csv")
    assert periods[["t_s", "target", "sent", "failed"]].values.tolist()[:2] == [[0, 20, 20, 0], [1, 50, 50, 0]]
    assert periods["ok_min_ms"].min() >= 5
    assert periods["failed_mean_ms"].isna().all()
    assert periods["memory_mb"].min() > 10
    assert (tmp_path / "run" / "report.html").read_text().count("<img") == 2
    assert cli(*arguments, tmp_path / "run").code == 2


def test_a_trace_without_work_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(tracemix.UserError, match="no CPU, file or network"):
        stress(trace_of([row(0, "screen", dur_ns=S)]), tmp_path / "run", {"duration": "1s", "start": 1})
    assert not (tmp_path / "run").exists()


def test_several_devices_start_together_and_are_merged(tmp_path):
    config = {"duration": "1s", "mode": "queued", "start": 10, "rate": 20}
    run, periods = stress(exchange(connect=True), tmp_path / "run", config, device=["local", "local"])
    first, second = run.summary["devices"]
    assert abs(first["time_zero_unix_s"] - second["time_zero_unix_s"]) < 0.25
    assert periods["ok"].sum() == first["totals"]["ok"] + second["totals"]["ok"] > 0
    assert (periods["target"][0], periods["devices"][0]) == (40, 2)
    assert pd.read_csv(run.folder / "periods-2.csv")["ok"].sum() == second["totals"]["ok"]
    queued = run.summary["queued"]
    assert queued["think_s"] == pytest.approx(10 / 20 - queued["response_s"])


def test_a_device_that_cannot_start_calls_the_others_off(tmp_path, monkeypatch):
    describe, calls = tracemix.replayer.local.LocalTarget.describe, []

    def second_fails(self):
        calls.append(self)
        if len(calls) == 2:
            raise tracemix.UserError("This one is broken")
        return describe(self)

    monkeypatch.setattr(tracemix.replayer.local.LocalTarget, "describe", second_fails)
    with pytest.raises(tracemix.UserError, match="broken"):
        stress(burst(), tmp_path / "run", {"duration": "60s", "start": 1}, device="local,local")
    assert not (tmp_path / "run").exists()


def test_the_search_finds_a_limit_and_its_cause(tmp_path):
    # Two in flight for 100 ms each can never make more than 20 a second.
    config = {"start": 8, "period": "1s", "in_flight": 2, "max": 64, "timeout": "1s"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tracemix.replayer.stress.search.PRECISION", 1.1)
        run, _ = stress(exchange(wait_ns=100 * MS), tmp_path / "run", config, find_limit="400ms", report=True)
    limit = run.summary["limit"]
    assert run.ok
    assert (limit["rate"], limit["failed_at"], limit["resource"]) == (16, 32, "in_flight")
    assert "up to 40% too high" in run.summary["warnings"][0]
    assert "The limit is 16 a second" in (run.folder / "report.html").read_text()


@contextmanager
def running(tmp_path, config):
    """A stress command that has logged its first period, with its engine and its remote host."""
    tracemix.write_trace(exchange(), tmp_path / "t.parquet")
    (tmp_path / "s.yaml").write_text(config)
    words = ["stress", "t.parquet", "--config", "s.yaml", "-o", "run", "--device", "local", "--json"]
    with subprocess.Popen([sys.executable, "-m", "tracemix", *words], cwd=tmp_path, stdout=subprocess.PIPE) as command:
        try:
            log = tmp_path / "run/device-1/results/periods.jsonl"
            while not (log.exists() and log.stat().st_size):
                assert command.poll() is None
                time.sleep(0.02)
            children = {child.name() == "java": child for child in psutil.Process(command.pid).children()}
            yield command, children[True], children[False]
            assert not any(child.is_running() for child in children.values())
        finally:
            command.kill()


def test_a_stalled_host_does_not_lower_the_load_and_shows_in_the_delays(tmp_path):
    with running(tmp_path, "duration: 4s\nstart: 200\n") as (command, _, host):
        host.suspend()
        time.sleep(2.2)
        host.resume()
        assert command.wait(60) == 0
    periods = pd.read_csv(tmp_path / "run" / "periods.csv")
    stalled = periods[periods["ok"] == 0].iloc[0]
    assert stalled["sent"] > 150
    assert periods["ok"].sum() == 800
    assert periods["ok_max_ms"].max() > 2000


@pytest.mark.parametrize(
    ("victim", "code", "words"), [("command", 130, "stopped early"), ("engine", 1, "engine died"), ("host", 1, "host")]
)
def test_the_statistics_so_far_survive(tmp_path, victim, code, words):
    with running(tmp_path, "duration: 10min\nstart: 100\n") as (command, engine, host):
        command.send_signal(signal.SIGINT) if victim == "command" else {"engine": engine, "host": host}[victim].kill()
        summary = json.loads(command.communicate(timeout=60)[0])
    assert command.returncode == code
    assert words in " ".join(summary["warnings"])
    assert summary["totals"]["ok"] == pd.read_csv(tmp_path / "run" / "periods.csv")["ok"].sum() > 50
    assert bool(summary["failures"]["by_kind"]["network"]) == (victim == "host")
    assert {path.suffix for path in (tmp_path / "run").iterdir() if path.is_dir()} == set()


def test_a_run_that_is_stopped_just_before_time_zero_is_empty(tmp_path, monkeypatch):
    order = Steering._order
    monkeypatch.setattr(Steering, "_order", lambda self, line: [order(self, f"go {60 * S}"), order(self, "stop")])
    run, periods = stress(exchange(), tmp_path / "run", {"duration": "9s", "start": 5}, report=True)
    assert (run.summary["status"], run.summary["totals"]["sent"], len(periods)) == ("stopped", 0, 0)
    assert "stopped early" in (run.folder / "report.html").read_text()
