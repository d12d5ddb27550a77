"""Experiments on the stand-in phone."""

import contextlib
import subprocess
import sys
import threading

import pytest

import tracemix
from tests.experiments.support import runs_of, written
from tests.phone.support import TCP, WORK, await_state, await_time_zero, meanwhile, press_ctrl_c
from tracemix.device.control import wait_for
from tracemix.device.phone import open_phone
from tracemix.experiments import checks, waiting
from tracemix.experiments.settings import Device, Experiment

SAVER = {
    "stock": None,
    "saver": {
        "setup": ["settings put global low_power 1", {"computer": "echo $TRACEMIX_RUN >> set-up"}],
        "teardown": "settings put global low_power 0",
        "verify": {"phone": "settings get global low_power", "expect": "1"},
    },
}
WITHOUT_RESTS = """
import sys, tracemix
from tracemix.replayer.phone import launch
launch.SETTLE_S, launch.MARGIN_S = 0, 1
tracemix.experiment(*sys.argv[1:])
"""


def test_a_whole_experiment_over_wifi_with_a_kill_and_a_resume(phone, cli, tmp_path):
    phone.connect_wireless()
    file, out = written(tmp_path, WORK + TCP, variants=SAVER, brightness=40, window="1s"), tmp_path / "out"
    last = [run["run"] for run in tracemix.experiment(file, dry_run=True)["runs"] if run["variant"] == "saver"][-1]
    with subprocess.Popen([sys.executable, "-c", WITHOUT_RESTS, file, out]) as command:
        assert wait_for((out / "runs" / last / "run.json").exists, 120)
        await_state(phone, "running")
        command.kill()
    await_state(phone, "done")
    assert phone.android.settings["global"]["low_power"] == "1"
    assert phone.android.settings["system"]["screen_brightness"] == "40"
    kept = {path: path.read_bytes() for path in out.glob("state/done/*")}
    assert len(kept) >= 2

    done = cli("experiment", file, "-o", out, "--json")
    assert (done.code, done.json["status"]) == (0, "complete"), done.err
    assert "It had finished, and is kept" in done.err
    assert all(path.read_bytes() == content for path, content in kept.items())
    assert len((tmp_path / "set-up").read_text().split()) == 2
    runs = runs_of(out)
    assert list(runs["status"]) == ["ok"] * 4
    assert runs["gauge_joules"].isna().all()
    assert any("fuel gauge" in notice and "too short" in notice for notice in done.json["notices"])
    assert "unplugged and without adb" in done.json["method"]
    assert phone.serial not in (out / "report.html").read_text() + (out / "runs.csv").read_text()


@contextlib.contextmanager
def usb_hub(phone, folder):
    """A hub that is off while the file `off` exists, and that charges the phone quickly."""
    over = threading.Event()

    def follow():
        battery, off = phone.android.battery, False
        while not over.wait(0.02):
            if (folder / "off").exists() != off:
                off = not off
                phone.cable.pull() if off else phone.cable.plug()
            if battery["plugged"] and "dumpsys battery" in phone.calls[-2:-1]:
                battery["level"] = min(90, battery["level"] + 1)

    with meanwhile(follow):
        try:
            yield {"usb_power": {"cut": "touch off", "restore": "rm -f off"}}
        finally:
            over.set()


def test_usb_power_is_cut_for_each_run_after_recharging_and_a_reboot(phone, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(waiting, "POLL_S", 0.05)
    monkeypatch.setattr("tracemix.replayer.phone.launch.MARGIN_S", 3)
    phone.android.battery["level"] = 10
    variants = {"stock": None, "rebooted": {"reboot": True}}
    with usb_hub(phone, tmp_path) as device:
        file = written(tmp_path, devices=device, variants=variants, warmup=1, recharge_to="50%")
        done = cli("experiment", file, "-o", tmp_path / "out", "--pilot-only")
    assert (done.code, "Pausing until it has 50%" in done.err) == (0, True), done.err
    runs = runs_of(tmp_path / "out")
    assert list(runs["status"]) == ["ok"] * 2
    assert runs["battery_percent"].min() >= 50
    assert phone.android.settings["global"]["boot_count"] == "3"
    assert not (tmp_path / "off").exists()


def test_ctrl_c_while_the_power_is_cut_restores_it_and_tears_down(phone, cli, tmp_path):
    with usb_hub(phone, tmp_path) as device, meanwhile(lambda: (await_time_zero(phone), press_ctrl_c())):
        variants = {"saver": SAVER["saver"], "stock": None}
        file = written(tmp_path, devices=device, variants=variants, pilot=2, window="5min")
        done = cli("experiment", file, "-o", tmp_path / "out")
    assert done.code == 130, done.err
    assert (tmp_path / "set-up").exists()
    assert (phone.android.battery["plugged"], phone.android.settings["global"]["low_power"]) == (True, "0")
    assert not phone.app.replay.is_alive()


def test_battery_saver_may_not_change_between_the_runs_of_a_variant(phone, cli, tmp_path):
    switch_on = "test ! -e ran || adb shell settings put global low_power 1; touch ran"
    variants = {"a": {"setup": {"computer": switch_on}, "teardown": "settings put global low_power 0"}, "b": None}
    done = cli("experiment", written(tmp_path, variants=variants, pilot=2, waive="charging"), "-o", tmp_path / "out")
    assert (done.code, "check battery_saver" in done.err) == (2, True), done.err


def test_checks_stop_a_run_by_name_and_waivers_show(phone, cli, tmp_path):
    def stopped_by(*waived):
        options = [word for check in waived for word in ("--waive", check)]
        return cli("experiment", written(tmp_path, warmup=1), "-o", tmp_path / "out", "--pilot-only", *options).err

    phone.android.battery |= {"level": 9, "temperature": 451}
    assert "check charging" in stopped_by()
    assert "check low_battery: the battery is at 9%" in stopped_by("charging")
    assert "check hot: the battery is at 45.1" in stopped_by("charging", "low_battery")
    assert "Stopped" not in stopped_by("charging", "low_battery", "hot")
    assert set(runs_of(tmp_path / "out")["waived"]) == {"charging hot low_battery"}


def test_an_emulator_is_refused_and_a_bypassed_battery_is_not(phone, cli, tmp_path, monkeypatch):
    phone.android.battery["level"] = 1
    with monkeypatch.context() as patch:
        patch.setitem(phone.android.properties, "ro.hardware", "ranchu")
        file = written(tmp_path, devices={"bypassed_battery": True}, pilot=2)
        assert "check emulator" in cli("experiment", file, "-o", tmp_path / "out").err
    assert cli("experiment", file, "-o", tmp_path / "out", "--pilot-only").code == 0
    assert "gauge_joules" not in runs_of(tmp_path / "out")


def test_rest_lasts_until_the_phone_is_cool(phone, monkeypatch):
    def cool(_):
        phone.android.battery["temperature"] -= 10

    phone.android.battery["temperature"] = 340
    with open_phone() as held, monkeypatch.context() as patch:
        patch.setattr(waiting, "time", type("Clock", (), {"sleep": cool, "monotonic": lambda: 0}))
        assert waiting.rest(held, 0, 30) == []
        assert phone.android.battery["temperature"] == 300
        patch.setattr(waiting, "PATIENCE_S", -1)
        assert [finding.check for finding in waiting.rest(held, 0, 20)] == ["hot"]


@pytest.mark.parametrize(
    ("later", "check"),
    [
        ({"plugged": True}, "charging"),
        ({"thermal_status": 2}, "hot"),
        ({"level_percent": 15}, "low_battery"),
        ({"battery_saver": True}, "battery_saver"),
    ],
)
def test_what_happens_during_a_run_is_checked_too(later, check):
    calm = {"plugged": False, "thermal_status": 0, "level_percent": 50, "battery_saver": False}
    settings = Experiment(workloads="w", variants=["a", "b"])
    assert checks.of_run({"phone": {"readings": [calm, calm]}}, settings, Device()) == []
    assert [f.check for f in checks.of_run({"phone": {"readings": [calm, calm | later]}}, settings, Device())] == [
        check
    ]
