"""Runs that need no adb link, and `collect`."""

import logging
import shutil
import subprocess
import sys

import psutil
import pytest

import tracemix
from tests.phone.support import TCP, WORK, await_state, await_time_zero, ending_at, meanwhile, press_ctrl_c, row, saved
from tracemix.device.adb import attached
from tracemix.device.control import wait_for


def replay(tmp_path, rows, **options):
    return tracemix.replay(saved(tmp_path, rows), tmp_path / "run", unplugged=True, report=False, **options)


@pytest.fixture
def unplug(phone, caplog):
    """Pulls the cable when asked to, and returns once the command has noticed."""
    caplog.set_level(logging.INFO, "tracemix")

    def pull():
        assert wait_for(lambda: "Unplug" in caplog.text, 60)
        assert not phone.app.replay.started.is_set()
        phone.cable.pull()
        assert wait_for(lambda: "Plug the phone in again" in caplog.text, 60)

    return pull


def test_adb_over_wifi_is_away_during_the_run(phone, tmp_path):
    phone.connect_wireless()
    links = []
    with meanwhile(lambda: (await_time_zero(phone), links.append(attached()))):
        run = replay(tmp_path, TCP + ending_at(1500))
    assert run.ok
    assert links == [{}]


def test_the_run_and_its_host_outlive_a_killed_command(phone, cli, tmp_path):
    line = [sys.executable, "-c", "import sys, tracemix; tracemix.replay(*sys.argv[1:], unplugged=True, report=False)"]
    with subprocess.Popen([*line, saved(tmp_path, TCP), tmp_path / "run"]) as command:
        await_state(phone, "waiting")
        (host,) = psutil.Process(command.pid).children()
        command.kill()
    try:
        assert "still waits for the cable" in cli("collect").err
        phone.cable.pull()
        await_state(phone, "done")
        phone.cable.plug()
        assert "tracemix collect" in cli("replay", tmp_path / "workload.parquet", "-o", tmp_path / "other").err
        done = cli("collect", "--json")
        assert done.code == 0, done.err
        assert done.json["collected"][0]["network"]["host"]["after_zero"]["bytes_sent"] == 90_000
        assert wait_for(lambda: not host.is_running() or host.status() == psutil.STATUS_ZOMBIE, 30)
    finally:
        if host.is_running():
            host.kill()
    assert "nothing to collect" in cli("collect").out


def test_collect_never_writes_over_another_output(phone, unplug, cli, tmp_path):
    with meanwhile(lambda: (unplug(), press_ctrl_c())):
        assert replay(tmp_path, WORK).summary["status"] == "running"
    await_state(phone, "done")
    phone.cable.plug()
    shutil.rmtree(tmp_path / "run/results")
    assert "already exists" in cli("collect").err
    assert phone.app.statuses("replay")
    done = cli("collect", "-o", tmp_path / "elsewhere")
    assert (done.code, done.out.startswith("Replayed 2 actions")) == (0, True)
    assert tracemix.read_run(tmp_path / "elsewhere").ok


def test_ctrl_c_before_the_cable_is_out_calls_the_run_off(phone, tmp_path, caplog):
    caplog.set_level(logging.INFO, "tracemix")
    stop_when_asked = meanwhile(lambda: (wait_for(lambda: "Unplug" in caplog.text, 60), press_ctrl_c()))
    with stop_when_asked, pytest.raises(tracemix.RunError, match="Stopped before the run began"):
        replay(tmp_path, WORK)
    assert not (tmp_path / "run").exists()
    assert not phone.app.replay.started.is_set()


def test_discard_ends_the_run_and_restores(phone, unplug, cli, tmp_path):
    with meanwhile(lambda: (unplug(), press_ctrl_c())):
        replay(tmp_path, WORK + ending_at(200_000))
    phone.cable.plug()
    assert "Discarded the run" in cli("collect", "--discard").out
    assert not phone.app.replay.is_alive()


def test_a_restart_during_the_run_gives_partial_results(phone, unplug, tmp_path):
    with meanwhile(lambda: (unplug(), await_time_zero(phone), phone.reboot())):
        run = replay(tmp_path, WORK + ending_at(200_000))
    assert run.summary["status"] == "failed"
    assert run.summary["totals"]["file_write"]["amount"] == 100_000


def test_an_unplugged_run_is_recorded_from_outside(phone, unplug, tmp_path):
    with meanwhile(lambda: (unplug(), press_ctrl_c())):
        replay(tmp_path, [row(1200, "wakelock", "partial/w1", 0, 1200)], record=True)
    await_state(phone, "done")
    phone.cable.plug()
    tracemix.collect()
    observed = tracemix.read_run(tmp_path / "run").observed
    assert observed.is_kind("wakelock").sum() == 1
