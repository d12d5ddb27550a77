"""Bad input is refused before work starts, and a fault in the run ends it with a count and nothing left behind."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace

import psutil
import pytest

import tracemix
from tests.replayer.traces import cpu, row
from tests.traces.make import trace_of
from tracemix.api import replay as replay_api
from tracemix.replayer import plan_file


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([row(0, "file_read", "data/f", 10**15)], [], "disk space"),
        ([cpu(0, 1)], ["--scale", "cup=2"], "Did you mean 'cpu'?"),
        ([cpu(0, 1)], ["--scale", "cpu=-1"], "zero or more"),
        ([cpu(0, 1)], ["--rate", "0"], "rate"),
        ([cpu(0, 1)], ["--timing", "fast"], "anchored"),
        ([cpu(0, 1)], ["--unplugged"], "is for a phone"),
        ([], [], "empty"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(cli, tmp_path, rows, options, message):
    path = tracemix.write_trace(trace_of(rows), tmp_path / "t.parquet").path
    done = cli("replay", path, "-o", tmp_path / "run", "--device", "local", *options)
    assert (done.code, message in done.err) == (2, True), done.err
    assert not (tmp_path / "run").exists()


def test_an_unreachable_host_is_named(replay, monkeypatch, tmp_path):
    monkeypatch.setenv("TRACEMIX_SECRET", "a secret of the tests, long enough")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(tracemix.UserError, match=r"127\.0\.0\.1"):
            replay(trace_of([row(0, "net_send", "tcp/c", 9)]), host=f"127.0.0.1:{closed.getsockname()[1]}")
    assert os.listdir(tmp_path) == []


def test_the_engine_refuses_a_plan_of_another_version(replay, monkeypatch):
    monkeypatch.setattr(plan_file, "PLAN_VERSION", 99)
    with pytest.raises(tracemix.RunError, match="version 99"):
        replay(trace_of([cpu(0, 1)]))


def test_lost_datagrams_are_counted_and_delay_the_run_once(replay, monkeypatch):
    make_plan = replay_api.make_plan

    def with_a_silent_host(*arguments):
        plan = make_plan(*arguments)
        return replace(plan, script=replace(plan.script, awaited=plan.script.awaited + 1000))

    monkeypatch.setattr(replay_api, "make_plan", with_a_silent_host)
    rows = [
        row(2 * n + late, kind, "udp/c", 50) for n in range(40) for late, kind in enumerate(["net_send", "net_recv"])
    ]
    run = replay(trace_of([*rows, row(100, "file_write", "data/f", 7)]))
    assert (run.summary["status"], run.summary["failures"]["by_kind"]) == ("failed", {"net_recv": 40})
    assert run.summary["totals"]["file_write"]["amount"] == 7
    assert 10 < run.summary["duration_s"] < 30


class Command:
    """`tracemix replay` as a process of its own, from shortly after its time zero."""

    def __init__(self, folder, seconds):
        rows = [row(0, "file_write", "data/f", 10)]
        for n in range(seconds * 10):
            rows += [row(100 * n, "net_send", "tcp/c", 50), row(100 * n + 50, "net_recv", "tcp/c", 50)]
        path = tracemix.write_trace(trace_of(rows), folder / "t.parquet").path
        self.run = folder / "run"
        words = [sys.executable, "-m", "tracemix", "replay", path, "-o", self.run, "--device", "local", "--json"]
        self.process = subprocess.Popen(words, stdout=subprocess.PIPE, start_new_session=True)
        log = self.run / "results" / "log.bin"
        while self.process.poll() is None and not (log.exists() and any(log.read_bytes()[96:128])):
            time.sleep(0.02)
        self.children = psutil.Process(self.process.pid).children(recursive=True)

    def child(self, word):
        return next(child for child in self.children if word in " ".join(child.cmdline()))

    def summary(self):
        summary = json.loads(self.process.communicate(timeout=60)[0])
        self.assert_nothing_left()
        return summary

    def assert_nothing_left(self):
        _, alive = psutil.wait_procs(self.children, timeout=20)
        assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []
        assert list(self.run.glob("tracemix-scratch-*")) == []


@pytest.mark.parametrize("send", [os.killpg, os.kill])
def test_ctrl_c_keeps_what_was_replayed(tmp_path, send):
    command = Command(tmp_path, 600)
    send(command.process.pid, signal.SIGINT)
    summary = command.summary()
    assert (command.process.returncode, summary["status"]) == (130, "stopped")
    assert summary["totals"]["file_write"]["amount"] == 10


def test_a_host_that_dies_fails_the_run_without_hanging_it(tmp_path):
    command = Command(tmp_path, 3)
    command.child("remote_host").kill()
    summary = command.summary()
    assert (command.process.returncode, summary["status"]) == (1, "failed")
    assert summary["failures"]["by_kind"]["net_recv"] > 0


def test_the_log_survives_a_killed_engine(tmp_path):
    command = Command(tmp_path, 600)
    command.child("engine.jar").kill()
    summary = command.summary()
    assert (command.process.returncode, summary["totals"]["file_write"]["amount"]) == (1, 10)
    assert any("partial" in reason for reason in summary["failures"]["reasons"])


def test_a_killed_command_leaves_no_process_and_no_run_that_passes_for_whole(tmp_path):
    command = Command(tmp_path, 600)
    command.process.kill()
    command.process.communicate()
    command.assert_nothing_left()
    assert not tracemix.read_run(command.run).ok
