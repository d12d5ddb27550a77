"""The Java hooks: their signatures in Android's real classes, their firing on a JVM, and the states made of them."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.recorder.framework import build_app, java_name, members_for
from tests.recorder.remote import tell
from tracemix.recorder.agent.java_hooks import JAVA_KINDS, hooks_for
from tracemix.recorder.phone.frida_session import JOURNAL
from tracemix.recorder.phone.frida_states import State, find_states
from tracemix.traces.table import STATE_KINDS

TOOLS = Path(os.environ.get("TRACEMIX_TOOLS", Path.home() / ".cache" / "tracemix-tools"))
S = 10**9


@pytest.mark.parametrize("api", [26, 30, 35, 36])
def test_androids_classes_have_every_hooked_method(api, need):
    wanted = [(owner, f" {head}") for owner, head, _ in members_for(api)]
    wanted += [
        (hook["owner"], f" {hook['method']}({', '.join(map(java_name, hook['parameters']))})")
        for hook in hooks_for(api)
    ]
    owners = sorted({owner for owner, _ in wanted})
    jar = need(TOOLS / "android" / f"android-all-{api}.jar")
    listing = subprocess.check_output([need("javap"), "-p", "-cp", jar, *owners], text=True)
    classes = listing.replace("<android.bluetooth.le.ScanFilter>", "").split("\n}\n")
    declared = dict(zip(owners, classes, strict=False))
    assert [(owner, member) for owner, member in wanted if member not in declared[owner]] == []
    assert {hook["kind"] for hook in hooks_for(api)} == set(JAVA_KINDS)


@pytest.mark.parametrize("api", [26, 30, 35])
def test_the_hooks_fire_on_a_jvm(api, remote, need):
    build_app(remote.folder, api)
    app = remote.start([need("java"), "-Xint", "-cp", ".", "JavaApp"])
    session = remote.record(api)
    tell(app, "act")
    session.stop()

    trace = remote.trace()
    assert trace.meta.notes == []
    assert set(JAVA_KINDS) <= set(trace.meta.sources)
    states = trace.actions[trace.is_kind(*STATE_KINDS)]
    assert [(row.kind, row.resource.partition("/")[0], row.amount) for row in states.itertuples()] == [
        ("foreground", "", 0),
        ("wakelock", "partial", 0),
        ("location", "gps", 3 * S),
        ("sensor", "gyroscope", S // 50),
        ("ble_scan", "low_latency", 0),
        ("nfc", "reader", 0),
    ]
    assert states.resource.iloc[1] == "partial/sync"
    assert states.dur_ns.iloc[1] > 0.2 * S
    foreground_end, *other_ends = states.t_ns + states.dur_ns
    assert max(other_ends) < foreground_end - 0.2 * S

    journal = list(map(json.loads, (remote.folder / "raw" / JOURNAL).read_text().splitlines()))
    (alarm,) = (state for state in find_states(journal, 2**62) if state.kind == "alarm")
    assert 50 * S < alarm.start - journal[-1]["t"] < 60 * S


def change(seconds, kind, key, **facts):
    return {"event": "state", "t": seconds * S, "pid": 1, "kind": kind, "key": key, **facts}


def test_a_state_ends_with_its_time_its_process_or_the_recording():
    journal = [
        {"event": "entered", "t": 1 * S, "pid": 1},
        change(2, "wakelock", "a", was="partial/earlier"),
        change(2, "wakelock", "a", was="partial/earlier"),
        change(3, "location", "b/gps", resource="gps/b", intervalUs=5, forMs=2000),
        change(6, "location", "b/gps", resource="gps/b", intervalUs=5),
        change(7, "location", "b/gps", resource="gps/b", intervalUs=9),
        change(8, "alarm", "c", resource="alarm/c", untilMs=9000),
        change(9, "alarm", "d", resource="alarm/d", forMs=6000),
        change(10, "alarm", "d", resource="alarm/d", forMs=7000),
        change(10, "location", "p", resource="passive/p"),
        {"event": "gone", "t": 11 * S, "pid": 1},
        change(12, "sensor", "e/f", resource="light/e") | {"pid": 2},
    ]
    assert find_states(journal, 20 * S) == [
        State("wakelock", "partial/earlier", 1 * S, 2 * S),
        State("location", "gps/b", 3 * S, 5 * S, 5000),
        State("location", "gps/b", 6 * S, 7 * S, 5000),
        State("location", "gps/b", 7 * S, 11 * S, 9000),
        State("alarm", "alarm/c", 13 * S, 13 * S),
        State("alarm", "alarm/d", 17 * S, 17 * S),
        State("sensor", "light/e", 12 * S, 20 * S),
    ]
