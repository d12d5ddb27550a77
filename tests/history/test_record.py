"""`tracemix record PACKAGE` on the stand-in phone."""

import time

import pytest

from tests.history.scene import APP, edges_ms, known_use
from tracemix.device.control import wait_for
from tracemix.device.phone import open_phone
from tracemix.recorder.phone.session import start_recording
from tracemix.traces.file import read_trace

pytestmark = pytest.mark.alone


def test_a_scripted_app_with_real_perfetto(make_scene, cli):
    scene = make_scene(perfetto=True)
    play, truth, true_edges = known_use(scene)
    finished = scene.record(cli, play, APP, "--keep-raw")
    trace, totals = read_trace(scene.output), finished.json["totals"]
    assert totals["cpu"]["amount"] / 1e9 == pytest.approx(truth["cpu_s"], rel=0.03)
    assert totals["file_write"]["amount"] == pytest.approx(truth["written"], rel=0.01)
    assert totals["file_sync"]["count"] == truth["syncs"]
    assert {totals[kind]["quality"] for kind in ("cpu", "file_write", *true_edges)} == {"exact"}
    for kind, edges in true_edges.items():
        assert edges_ms(trace, kind, scene.zero_ms()) == pytest.approx(edges, abs=20), kind
    assert trace.actions[trace.actions.kind == "cpu"].thread.nunique() == 3
    assert set(trace.actions.app) == {APP, ""}
    assert totals["nfc"]["count"] is None
    assert "exact   cpu, file_write, file_sync (Perfetto)" in finished.err
    assert trace.meta.cpu_speed == {"art/1": 1e8}
    assert not any(word in scene.output.read_bytes() for word in (b"alice", b"51.49", b"STANDIN0", b"chat"))
    scene.assert_as_found()


def test_android_10_keeps_no_perfetto_file(make_scene, cli):
    scene = make_scene(api=29, perfetto=True)
    work, truth = scene.start_scripted(), {}
    totals = scene.record(cli, lambda: truth.update(work()), APP).json["totals"]
    assert {totals[kind]["quality"] for kind in ("cpu", "file_write", "file_sync")} == {"exact"}
    assert totals["file_write"]["amount"] == pytest.approx(truth["written"], rel=0.01)
    assert totals["file_sync"]["count"] == truth["syncs"]
    scene.assert_as_found()


def test_android_9s_perfetto_is_left_alone(make_scene, cli):
    scene = make_scene(api=28, perfetto=True)
    assert scene.record(cli, lambda: None, APP, "--duration", "1s").json["totals"]["cpu"]["quality"] == "sampled"
    assert not any("setprop" in line for line in scene.standin.calls)
    scene.assert_as_found()


def test_an_old_phone_without_perfetto_is_sampled(make_scene, cli):
    scene = make_scene(api=26)
    accounts, app, truth, true_edges = scene.accounts, scene.app, {}, {}
    work = scene.start_scripted(linger_s=1.5)
    accounts.traffic[app.uid] = [7000, 7, 7000, 7]
    accounts.stored[APP] = [111, 222]

    def play():
        switches = {
            "location": lambda on: accounts.location(on, app),
            "sensor": lambda on: accounts.sensor(on, app.uid),
            "ble_scan": lambda on: accounts.scan(on, APP),
        }
        true_edges.update({kind: [switch(True)] for kind, switch in switches.items()})
        truth.update(work())
        for kind, switch in switches.items():
            true_edges[kind].append(switch(False))
        accounts.traffic[app.uid] = [107_000, 107, 9000, 27]
        accounts.traffic[scene.services.uid] = [5000, 5, 0, 0]
        accounts.traffic[scene.other.uid] = [1, 1, 1, 1]
        accounts.stored[APP] = [4096, 500_000]

    result = scene.record(cli, play, APP, "--keep-raw").json
    trace, totals = read_trace(scene.output), result["totals"]
    # /proc counts in steps of 10 ms, for each of two processes and two kinds of time.
    assert totals["cpu"]["amount"] / 1e9 == pytest.approx(truth["cpu_s"], abs=0.05)
    amounts = [totals[kind]["amount"] for kind in ("net_recv", "net_send", "file_read", "file_write")]
    assert amounts == [100_000, 2000, 4096, 500_000]
    assert trace.actions[trace.actions.kind == "net_recv"].offset.sum() == 100
    assert trace.meta.sources["net_recv"].bytes == "ip"
    assert {totals[kind]["quality"] for kind in ("cpu", "file_write", "net_recv", *true_edges)} == {"sampled"}
    assert totals["file_sync"]["count"] is None
    for kind, edges in true_edges.items():
        assert edges_ms(trace, kind, scene.zero_ms()) == pytest.approx(edges, abs=1500), kind
    assert {"accelerometer/a1", "balanced/b1", "gps/l1"} <= set(trace.actions.resource)
    assert result["services"]["com.google.android.gms"]["net_recv"]["amount"] == 5000
    assert any("--include-services" in note for note in result["notes"])
    scene.assert_as_found()

    # The raw folder makes the same trace again, without a phone.
    again = cli("import", scene.raw, "-o", scene.output.with_name("again.parquet"))
    assert again.code == 0, again.err
    assert read_trace(scene.output.with_name("again.parquet")).actions.equals(trace.actions)


def test_what_began_before_the_recording_on_a_full_phone(make_scene, cli):
    scene = make_scene()
    accounts, app, true = scene.accounts, scene.app, {}
    accounts.foreground(app)
    accounts.wake_lock(True, app.uid, "released")
    accounts.wake_lock(True, 1041, "AudioMix", beneficiary=app.uid)
    accounts.location(True, app)
    accounts.sensor(True, app.uid)
    scene.standin.android.battery["level"] = 100
    accounts.log()

    def play():
        time.sleep(0.2)
        true["released"] = accounts.wake_lock(False, app.uid, "released")

    result = scene.record(cli, play, APP, "--duration", "2s", "--keep-raw", "--keep-names").json
    trace = read_trace(scene.output)
    assert result["duration_s"] == 2
    for kind in ("screen", "foreground", "location", "sensor", "wakelock"):
        assert result["totals"][kind]["seconds"] == pytest.approx(2, abs=0.002), kind
    locks = trace.actions[trace.actions.kind == "wakelock"].set_index("resource").dur_ns / 1e6
    assert locks["partial/released"] + scene.zero_ms() == pytest.approx(true["released"], abs=20)
    assert len(locks) == 2
    changes = [call for call in scene.standin.calls if "able " in call or call.startswith("dumpsys battery ")]
    assert changes[:2] == ["dumpsys batterystats --enable no-auto-reset", "dumpsys battery unplug"]
    scene.assert_as_found()


def test_the_whole_phone_without_the_recorder_itself(make_scene, cli):
    scene = make_scene()
    scene.accounts.switch("full-history", True)
    work = scene.start_scripted(scene.other.name)

    def play():
        work()
        scene.accounts.traffic[scene.app.uid] = [500, 1, 0, 0]

    scene.record(cli, play, "--all")
    actions = read_trace(scene.output).actions
    assert actions[actions.kind == "cpu"].groupby("app", observed=True).amount.sum().idxmax() == scene.other.name
    assert actions[actions.kind == "net_recv"].app.tolist() == [APP]
    assert "com.android.shell" not in set(actions.app)
    assert scene.accounts.options == {"full-history"}, "it was on before, so it stays on"
    assert not scene.raw.exists()


def test_two_apps_launched_with_their_services(make_scene, cli):
    scene = make_scene()
    for package in (scene.app, scene.other):
        package.launch = lambda _, package=package: scene.accounts.foreground(package)

    def play():
        assert wait_for(lambda: scene.accounts.top == scene.other, 20)
        scene.accounts.traffic[scene.services.uid] = [5000, 5, 0, 0]

    finished = scene.record(
        cli, play, APP, scene.other.name, "--launch", "--include-services", "--capture", "/sdcard/no.pcap"
    )
    assert "no capture at /sdcard/no.pcap" in finished.err
    assert scene.raw.exists(), "so that a capture can still be added"
    actions = read_trace(scene.output).actions
    assert actions[actions.kind == "foreground"].app.tolist() == [APP, scene.other.name]
    assert actions[actions.kind == "net_recv"].app.tolist() == [scene.services.name]


def test_start_and_stop_around_other_work(make_scene, tmp_path):
    scene = make_scene()
    with open_phone() as phone:
        recording = start_recording(phone, [APP], tmp_path / "raw")
        taken = scene.accounts.wake_lock(True, scene.app.uid, "replay")
        trace, zero_ns = recording.stop()
    assert edges_ms(trace, "wakelock", zero_ns / 1e6)[0] == pytest.approx(taken, abs=20)
    scene.assert_as_found()


def test_mistakes_change_nothing(make_scene, cli):
    scene = make_scene(api=28, storage="20m")
    scene.accounts.history_percent = 90
    for words, said in [
        (["org.example.mpas"], "Did you mean 'org.example.maps'"),
        ([], "nothing to record"),
        ([APP, "--all"], "both apps and --all"),
        ([APP, "--unplugged"], "needs a duration"),
        ([APP, "--duration", "9d"], "7 days"),
        ([APP, "--unplugged", "--frida"], "needs the cable"),
        ([APP, "--unplugged", "--duration", "8h"], "history has room for"),
        ([APP, "--unplugged", "--duration", "1h"], "are free"),
    ]:
        finished = cli("record", *words, "-o", scene.output)
        assert (finished.code, said in finished.err) == (2, True), finished.err
    assert not scene.raw.exists()
    scene.assert_as_found()
