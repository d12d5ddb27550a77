"""Recordings that lose their cable or their command, or never had them."""

import itertools
import signal
import subprocess
import sys

import pytest

from tests.history.scene import APP
from tracemix.device.control import wait_for
from tracemix.traces.file import read_trace
from tracemix.traces.totals import totals

pytestmark = pytest.mark.alone

COMMAND = """
import sys, tracemix.api.record_phone, tracemix.cli
tracemix.api.record_phone.cpu_speed = lambda phone: {}
tracemix.recorder.phone.live._TOTALS_EVERY_S = 1
tracemix.recorder.phone.sampler.PATIENCE_S = int(sys.argv.pop())
sys.exit(tracemix.cli.main())
"""


def received(path):
    return totals(read_trace(path))["net_recv"]["amount"]


def arrived(scene, text):
    copy = scene.raw / "samples.txt"
    return wait_for(lambda: copy.exists() and f"{text}\n  mStatsMapA:\n\n" in copy.read_text(), 30)


def start_command(scene, patience_s=60):
    words = [sys.executable, "-c", COMMAND, "record", APP, "-o", scene.output, str(patience_s)]
    command = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert any("Ctrl-C" in line for line in command.stderr)
    scene.accounts.traffic[scene.app.uid] = [1234, 1, 0, 0]
    return command


def test_live_totals_and_ctrl_c(make_scene):
    scene = make_scene()
    command = start_command(scene)
    assert any("received 1.23 kB" in line for line in itertools.islice(command.stderr, 10))
    command.send_signal(signal.SIGINT)
    assert "Next: tracemix info" in command.communicate()[0]
    assert (command.returncode, received(scene.output)) == (0, 1234)
    scene.assert_as_found()


def test_a_killed_command_is_collected(make_scene, cli):
    scene = make_scene()
    command = start_command(scene, patience_s=4)
    assert arrived(scene, "1234 1 0 0")
    command.kill()
    command.communicate()
    assert wait_for(lambda: scene.has_sampled("done"), 30), "the phone ends it by itself"
    assert scene.accounts.options == set()
    assert "holds an earlier recording" in cli("record", APP, "-o", scene.output).err
    finished = cli("collect")
    assert finished.code == 0, finished.err
    assert received(scene.output) == 1234
    assert not scene.raw.exists()
    scene.assert_as_found()


def test_a_pulled_cable_gives_a_trace_now_and_the_rest_later(make_scene, cli):
    scene = make_scene()

    def play():
        scene.accounts.traffic[scene.app.uid] = [1234, 1, 0, 0]
        assert arrived(scene, "1234 1 0 0")
        scene.standin.cable.pull()

    finished = scene.record(cli, play, APP, "--duration", "10min")
    assert "tracemix collect" in finished.err
    assert received(scene.output) == 1234
    assert any("cut short" in note for note in finished.json["notes"])
    scene.accounts.traffic[scene.app.uid] = [5000, 4, 0, 0]
    scene.standin.cable.plug()
    assert cli("collect").code == 0
    assert received(scene.output) == 5000
    scene.assert_as_found()


def test_unplugged_with_perfetto(make_scene, cli):
    scene = make_scene(perfetto=True)
    work = scene.start_scripted()
    finished = cli("record", APP, "--unplugged", "--duration", "8h", "-o", scene.output)
    assert "tracemix collect" in finished.out, finished.err
    scene.standin.cable.pull()
    truth = work()
    scene.accounts.traffic[scene.app.uid] = [1234, 1, 0, 0]
    assert wait_for(lambda: scene.has_sampled("network", 2), 30), "counters are sampled without the cable"
    scene.standin.cable.plug()
    assert cli("collect").code == 0
    found = totals(read_trace(scene.output))
    assert found["cpu"]["amount"] / 1e9 == pytest.approx(truth["cpu_s"], rel=0.03)
    assert (found["net_recv"]["amount"], found["file_write"]["amount"]) == (1234, truth["written"])
    scene.assert_as_found()


def test_unplugged_ends_and_restores_by_itself(make_scene, cli):
    scene = make_scene()
    assert cli("record", APP, "--unplugged", "--duration", "1s", "-o", scene.output).code == 0
    scene.standin.cable.pull()
    assert wait_for(lambda: scene.has_sampled("done"), 30)
    assert scene.accounts.options == set()
    scene.standin.cable.plug()
    assert cli("collect", "--json").json["collected"][0]["duration_s"] == 1
    scene.assert_as_found()


def test_a_restart_of_the_phone_keeps_the_time_before(make_scene, cli):
    scene = make_scene()
    command = start_command(scene)
    assert arrived(scene, "1234 1 0 0")
    scene.standin.reboot()
    command.communicate()
    scene.accounts.options.clear()
    assert cli("collect").code == 0
    assert received(scene.output) == 1234
    scene.assert_as_found()


def test_a_discarded_recording_leaves_nothing(make_scene, cli):
    scene = make_scene()
    assert cli("record", APP, "--unplugged", "--duration", "1h", "-o", scene.output).code == 0
    assert cli("collect", "--discard").code == 0
    assert wait_for(lambda: "sampler" not in scene.standin.shell("ps -A -o ARGS").out, 20)
    assert not scene.raw.exists()
    assert not scene.output.exists()
    scene.assert_as_found()
