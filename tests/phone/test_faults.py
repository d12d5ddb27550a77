"""Each thing that can go wrong gets a clear message, loses no result, and leaves the phone as it was."""

import subprocess
import sys

import pytest

import tracemix
from tests.phone.support import TCP, UDP, WORK, await_time_zero, ending_at, meanwhile, press_ctrl_c, row, saved
from tests.standin.system_server import Refusal
from tracemix.device.control import wait_for
from tracemix.device.phone import open_phone
from tracemix.replayer.phone import target
from tracemix.replayer.phone.install import PACKAGE, ensure_installed


@pytest.fixture
def refusal(cli, tmp_path):
    """The one-line message of a replay that must not begin."""

    def replay(rows, *options):
        done = cli("replay", saved(tmp_path, rows), "-o", tmp_path / "run", *options)
        assert done.code in (1, 2)
        assert not (tmp_path / "run").exists()
        return done.err.splitlines()[-1]

    return replay


def replay(tmp_path, rows):
    return tracemix.replay(saved(tmp_path, rows), tmp_path / "run", report=False)


def test_installs_that_fail(phone, refusal):
    phone.android.user = 10
    assert "Switch to its owner" in refusal(WORK)
    phone.android.user = 0
    phone.android.install_failure = "INSTALL_FAILED_USER_RESTRICTED: Install canceled by user"
    assert "refused to install" in (message := refusal(WORK))
    assert "Install via USB" in message
    phone.android.install_failure = "INSTALL_FAILED_INSUFFICIENT_STORAGE"
    assert "storage is full" in refusal(WORK)
    phone.android.install_failure = "java.io.IOException: Requested internal only, but not enough space"
    assert "storage is full" in refusal(WORK)
    phone.android.install_failure = None
    phone.add_package(PACKAGE, version="older", signer="another")
    assert "another signature" in (message := refusal(WORK))
    assert f"adb uninstall {PACKAGE}" in message


def test_full_storage_is_named_before_the_run(make_standin, refusal):
    standin = make_standin(storage="24m")
    assert "storage is full: the dummy files" in refusal([row(0, "file_read", "data/f1", 30_000_000)])
    standin.shell("cat /dev/zero >/data/local/tmp/filler")
    standin.app.package.version = "older"
    assert "storage is full" in refusal(WORK)


def test_storage_that_fills_during_the_run_fails_it(make_standin, tmp_path):
    standin = make_standin(storage="40m")
    rows = [*WORK, row(1500, "file_write", "data/f2", 10_000_000)]

    def fill():
        await_time_zero(standin)
        standin.shell("head -c 36000000 /dev/zero >/data/local/tmp/filler")

    with meanwhile(fill):
        run = tracemix.replay(saved(tmp_path, rows), tmp_path / "run", report=False, cpu_speed=5e8)
    assert run.summary["status"] == "failed"
    assert "No space left" in str(run.summary["failures"])


def test_a_firewall_is_named(phone, refusal):
    phone.wifi.firewall("udp")
    assert "TCP reaches" in (message := refusal(TCP + UDP))
    assert "Open TCP and UDP port 7447" in message
    phone.wifi.firewall()
    assert "(TCP: timeout). A firewall is in the way" in refusal(TCP)


def test_networks_that_cannot_work(phone, refusal):
    assert "mobile data cannot reach this computer" in refusal(TCP, "--network", "cellular")
    assert "lacks the chosen network" in refusal(WORK, "--network", "cellular")
    assert "UDP, which adb does not carry" in refusal(UDP, "--adb-reverse")
    assert "does not go with --unplugged" in refusal(TCP, "--adb-reverse", "--unplugged")
    phone.app.networks = {}
    assert "has no network" in refusal(TCP)


def test_a_refused_grant_and_a_plan_of_another_version(phone, refusal, monkeypatch):
    def refuse():
        raise Refusal("java.lang.SecurityException: Neither user 2000 nor current process has MANAGE_DEVICE_ADMINS")

    phone.before("set-active-admin", refuse)
    assert "USB debugging (Security settings)" in refusal(WORK)
    monkeypatch.setattr("tracemix.replayer.plan_file.PLAN_VERSION", 99)
    assert "version" in refusal(WORK)


def test_a_screen_that_fails_before_time_zero_is_named(phone, refusal):
    phone.before("-a replay", phone.android.admins.clear)
    assert "screen did not follow the plan" in refusal(WORK)


def test_a_network_change_fails_the_run(phone, tmp_path):
    def change():
        await_time_zero(phone)
        phone.app.replay.fail("network_changed", "wifi was lost")

    with meanwhile(change):
        run = replay(tmp_path, WORK + ending_at(1500))
    assert run.summary["status"] == "failed"
    assert run.summary["network"]["changed"]
    assert run.summary["failures"]["count"] == 1


def test_a_killed_app_leaves_partial_results_marked_so(phone, tmp_path):
    with meanwhile(lambda: (await_time_zero(phone), phone.kill_app(PACKAGE))):
        run = replay(tmp_path, WORK + ending_at(1500))
    assert run.summary["status"] == "failed"
    assert "partial" in str(run.summary["failures"]["reasons"])
    assert any("app was killed" in note for note in run.summary["notes"])
    assert run.summary["totals"]["file_write"]["amount"] == 100_000


def test_ctrl_c_keeps_what_was_replayed(phone, tmp_path):
    with meanwhile(lambda: (await_time_zero(phone), press_ctrl_c())):
        run = replay(tmp_path, WORK + ending_at(200_000))
    assert run.summary["status"] == "stopped"
    assert run.summary["totals"]["file_write"]["amount"] == 100_000


def test_after_a_crash_the_next_command_restores_and_the_results_wait(phone, tmp_path, caplog):
    trace = saved(tmp_path, WORK + ending_at(200_000))
    script = "import sys, tracemix; tracemix.replay(*sys.argv[1:], report=False)"
    with subprocess.Popen([sys.executable, "-c", script, trace, tmp_path / "run"]) as command:
        await_time_zero(phone)
        command.kill()
    assert phone.android.admins
    with open_phone():
        assert not phone.android.admins
        assert not phone.android.doze_exempt
    assert "tracemix collect" in caplog.text
    (run,) = tracemix.collect()["collected"]
    assert (run["status"], run["totals"]["file_write"]["amount"]) == ("stopped", 100_000)


def test_a_run_outlasts_a_pulled_cable(phone, tmp_path, caplog):
    def pull_and_return():
        await_time_zero(phone)
        phone.cable.pull()
        assert wait_for(lambda: "The run goes on" in caplog.text, 30)
        phone.cable.plug()

    with meanwhile(pull_and_return):
        run = replay(tmp_path, TCP + ending_at(1500))
    assert run.ok
    assert "The adb link was lost during the run." in run.summary["notes"]


# One of each kind of step, in the order of a replay.
BEFORE = ["getprop", "sync:", "pm install", "pm grant", "whitelist +", "-a reach", "set-active-admin", "-a replay"]
AFTER = ["ls /sdcard", "sha1sum", "release-", "pm revoke"]


def pull_at(phone, words):
    def on_open(service):
        if words in service:
            phone.cable.on_open = None
            phone.cable.pull()

    phone.cable.on_open = on_open


def test_the_cable_pulled_before_the_run(phone, refusal):
    for step in BEFORE:
        pull_at(phone, step)
        assert "the phone was disconnected" in refusal(TCP if step == "-a reach" else WORK), step
        phone.cable.plug()
    assert tracemix.collect()["collected"] == []


@pytest.mark.parametrize("step", AFTER)
def test_the_cable_pulled_after_the_run(phone, tmp_path, step, monkeypatch):
    monkeypatch.setattr(target, "RETURN_PATIENCE_S", 0)
    with open_phone() as held:
        ensure_installed(held)
    pull_at(phone, step)
    if step in AFTER[:2]:
        with pytest.raises(tracemix.RunError, match=r"disconnected.*tracemix collect"):
            replay(tmp_path, WORK + TCP)
        assert phone.app.statuses("replay")
    else:
        replay(tmp_path, WORK + TCP)
    phone.cable.plug()
    tracemix.collect()
    run = tracemix.read_run(tmp_path / "run")
    assert run.ok
    assert run.summary["network"]["host"]["after_zero"]["bytes_received"] == 700
