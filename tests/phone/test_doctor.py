"""`doctor`, its self-test, and what it must not show."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.standin.android import SERIAL
from tests.standin.cable import Cable
from tests.standin.wifi import COMPUTER, PHONE
from tracemix.api import self_test
from tracemix.api.findings import impersonal
from tracemix.traces.totals import totals

pytestmark = pytest.mark.alone


def statuses(findings, area):
    return {each["name"]: each["status"] for each in findings if each["area"] == area}


def test_each_gap_has_a_remedy_and_nothing_is_personal(phone, cli):
    phone.app.location = "off"
    phone.android.battery["charge_uah"] = 0
    phone.wifi.firewall("tcp", "reject with tcp reset")
    done = cli("doctor", "--json")
    findings = done.json["findings"]
    assert done.code == 0
    replay = statuses(findings, "replay")
    assert (replay["location"], replay["network"], replay["ble_scan"]) == ("gap", "gap", "ok")
    assert statuses(findings, "measure")["fuel gauge"] == "gap"
    assert any("wakelock" in name and status == "ok" for name, status in statuses(findings, "record").items())
    assert all(each["remedy"] for each in findings if each["status"] != "ok")
    assert not [word for word in (SERIAL, phone.serial, PHONE, COMPUTER) if word in done.out + done.err]


def test_without_one_usable_phone_it_still_reports_the_computer(standin, cli):
    second = Cable(standin, 5557)
    second.plug()
    done = cli("doctor")
    second.pull()
    assert done.code == 2
    assert "the engine runs" in done.out
    assert "several phones" in done.out
    assert "emulator" not in done.out
    assert cli("doctor", "--device", "local").code == 0


def test_a_refused_install_still_leaves_the_other_findings(phone, cli):
    phone.android.install_failure = "INSTALL_FAILED_USER_RESTRICTED"
    done = cli("doctor", "--json")
    assert done.code == 1
    assert statuses(done.json["findings"], "phone") == {"adb": "ok", "app": "failed"}
    assert statuses(done.json["findings"], "record")


def test_the_self_test_agrees_with_the_phones_accounts(make_standin, cli, monkeypatch):
    standin = make_standin(perfetto=True)
    before = standin.android.snapshot()
    monkeypatch.setattr(self_test, "LENGTH_NS", 12 * 10**9)
    done = cli("doctor", "--self-test", "--json")
    found = statuses(done.json["findings"], "self-test")
    checked = "run cpu file_write file_sync net_send net_recv wakelock location screen foreground sensor ble_scan"
    assert {found[name] for name in checked.split()} == {"ok"}, done.json["findings"][-16:]
    assert found["file_read"] == "unchecked"
    assert standin.android.snapshot() == before


def test_the_self_test_fails_what_the_phone_did_not_see():
    planned = self_test.workload(self_test.LENGTH_NS, network=True)
    summary = {"totals": totals(planned), "engine": {}, "anchor_lateness": {"max_ms": 900}, "not_exercised": ["sensor"]}
    observed = planned.where(~planned.is_kind("location", "net_recv"))
    run = SimpleNamespace(ok=True, summary=summary, observed=observed)
    unusual = {each.name: each.status for each in self_test.judge(planned, run) if each.status != "ok"}
    assert unusual == {
        "timing": "limited",
        "net_recv": "failed",
        "location": "failed",
        "sensor": "gap",
    }


@given(st.ip_addresses().filter(lambda address: not str(address).endswith(":")))
def test_no_address_is_shown(address):
    host = f"[{address}]" if address.version == 6 else address
    text = impersonal(f"at {host}:7447 with R58M, Frida 17.26.2", ["R58M"])
    assert text.replace("[", "").replace("]", "") == "at <address>:7447 with <hidden>, Frida 17.26.2"
