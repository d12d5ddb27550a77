"""Whole replays on the stand-in phone: the real engine and the real remote host, across the veth link."""

import pytest

import tracemix
from tests.phone.support import STATES, TCP, UDP, WORK, row, saved
from tests.standin.android import SERIAL
from tests.standin.wifi import COMPUTER, PHONE
from tracemix.device.phone import open_phone
from tracemix.remote_host.process import HostProcess
from tracemix.replayer.phone.install import PACKAGE, bundled_version, ensure_installed
from tracemix.replayer.phone.speed import cpu_speed


def replay(tmp_path, rows, **options):
    return tracemix.replay(saved(tmp_path, rows), tmp_path / "run", report=False, **options)


def test_one_command_does_everything(phone, cli, tmp_path):
    phone.app.bluetooth = "off"
    phone.android.settings["global"]["low_power_standby_enabled"] = "1"
    during = {}
    phone.before("-a replay", lambda: during.update(phone.android.snapshot()))
    trace = saved(tmp_path, WORK + TCP + UDP + STATES + [row(0, "ble_scan", "balanced/b1", 0, 100)])
    done = cli("replay", trace, "-o", tmp_path / "run", "--network", "wifi", "--json")
    assert phone.android.settings["global"].pop("low_power_standby_enabled") == "1"

    assert done.code == 0, done.err
    assert (phone.app.package.version, phone.app.package.compiled) == (bundled_version(), "speed")
    assert during["doze_exempt"] == {PACKAGE}
    assert during["settings"]["global"]["low_power_standby_enabled"] == "0"
    assert done.err.index("Bluetooth LE is switched off") < done.err.index("Replaying")
    summary, network = done.json, done.json["network"]
    assert summary["not_exercised"] == ["ble_scan"]
    assert summary["totals"]["file_write"]["amount"] == 100_000
    assert summary["totals"]["location"]["count"] == 1
    at_host = network["host"]["after_zero"]
    assert (at_host["bytes_received"], at_host["bytes_sent"]) == (800, 90_300)
    assert phone.wifi.traffic()[phone.app.package.uid][0] > 90_300
    assert (network["type"], network["bound"], network["signal_dbm_start"]) == ("wifi", True, -55)
    assert network["round_trip_ms"] > 0
    assert not network["adb_reverse"]
    assert len(summary["phone"]["readings"]) == 2
    published = (tmp_path / "run/run.json").read_text() + (tmp_path / "run/report.html").read_text()
    assert not [word for word in (SERIAL, phone.serial, PHONE, COMPUTER) if word in published]


@pytest.mark.parametrize("api", [26, 36])
def test_oldest_and_newest_android(make_standin, tmp_path, api, caplog):
    standin = make_standin(api=api)
    before = standin.android.snapshot()
    run = replay(tmp_path, WORK + STATES, cpu_speed=5e8)
    assert run.ok
    assert run.summary["not_exercised"] == []
    assert standin.android.snapshot() == before
    assert "Could not put back" not in caplog.text


def test_the_app_is_installed_once_and_upgraded_and_its_speed_is_kept(standin, caplog):
    def count(words):
        return sum(words in line for line in standin.calls)

    standin.android.screen_on = False
    before = standin.android.snapshot()
    with open_phone() as held:
        first = cpu_speed(held)
        assert standin.android.snapshot() == before
        ensure_installed(held)
        assert (count("pm install"), count("package compile")) == (1, 1)
        standin.app.package.compiled = "speed-profile"
        ensure_installed(held)
        assert (count("pm install"), count("package compile")) == (1, 2)
        standin.app.package.version = "older"
        ensure_installed(held)
        assert (count("pm install"), count("package compile")) == (2, 3)
        assert cpu_speed(held) == first
    assert list(first) == ["art/1"]
    assert first["art/1"] > 0
    assert "could not come to the front" not in caplog.text
    assert count("-a speed") == 1


def test_tcp_arrives_whole_through_loss_and_delay(phone, tmp_path):
    phone.wifi.delay(26)  # the delay line can release a packet a fraction of a millisecond early
    phone.before("-a replay", lambda: phone.wifi.lose(3))
    rows = [row(0, "net_connect", "tcp/c1")]
    for at_ms in range(10, 100, 10):
        rows += [row(at_ms, "net_send", "tcp/c1", 5000), row(at_ms + 5, "net_recv", "tcp/c1", 8000)]
    run = replay(tmp_path, rows)
    assert run.ok, run.summary["failures"]
    assert run.summary["network"]["round_trip_ms"] >= 50
    assert run.summary["network"]["host"]["after_zero"]["bytes_received"] == 45_000
    assert run.summary["totals"]["net_recv"]["amount"] == 72_000


def test_lost_datagrams_fail_the_run_visibly(phone, tmp_path):
    phone.before("-a replay", lambda: phone.wifi.lose_every(4, "udp"))
    run = replay(tmp_path, [row(at_ms, "net_send", "udp/c1", 100) for at_ms in range(18)])
    assert run.summary["status"] == "failed"
    assert run.summary["failures"]["reasons"] == {"a datagram was lost on its way to the remote host": 4}


def test_adb_reverse_is_marked_and_bypasses_the_radio(phone, tmp_path):
    phone.app.networks = {}
    run = replay(tmp_path, TCP, adb_reverse=True)
    assert run.ok
    assert (run.summary["network"]["type"], run.summary["network"]["adb_reverse"]) == ("adb", True)
    assert any("not the phone's radio" in note for note in run.summary["notes"])
    assert phone.wifi.traffic()[phone.app.package.uid] == [0, 0, 0, 0]


def test_mobile_data_to_a_host_elsewhere(phone, tmp_path, monkeypatch):
    phone.app.networks["cellular"] = {"addresses": [], "signal_dbm": -101}
    with HostProcess(COMPUTER) as host:
        monkeypatch.setenv("TRACEMIX_SECRET", host.client().secret)
        run = replay(tmp_path, TCP + UDP, network="cellular", host=f"{COMPUTER}:{host.client().port}")
    assert run.ok
    assert (run.summary["network"]["type"], run.summary["network"]["signal_dbm_end"]) == ("cellular", -101)


def test_deep_doze_is_off_only_during_a_long_gps_run(phone, tmp_path, monkeypatch):
    monkeypatch.setattr("tracemix.replayer.phone.grants._DEEP_DOZE_NS", 10**7)
    during = {}
    phone.before("-a replay", lambda: during.update(phone.android.doze_enabled))
    run = replay(tmp_path, STATES)
    assert during == {"deep": False, "light": True}
    assert any("Deep Doze was off" in note for note in run.summary["notes"])
