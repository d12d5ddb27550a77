"""The adb layer against the real adbd and adb server."""

import os
import shlex
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.standin.cable import Cable
from tests.standin.machine import network_namespace
from tests.standin.system_server import Refusal
from tracemix.device import abilities, control, state
from tracemix.device.adb import choose
from tracemix.device.link import PhoneLost
from tracemix.device.phone import Phone, open_phone
from tracemix.device.shell import quote
from tracemix.errors import RunError, UserError

AWKWARD = ["", "a b", "it's", '"', "$(id)", "`id`", "a;b", "*", "\\", "x\ny", "{a,b}", "~", "é漢", "#", "a=b", "!"]


def not_ready():
    raise Refusal("cmd: Can't find service")


@given(st.lists(st.text(st.characters(exclude_characters="\0", codec="utf-8")), min_size=1))
def test_quoting_keeps_every_word(words):
    assert shlex.split(quote(words)) == words


def test_commands_keep_words_streams_and_exit_codes(standin, tmp_path):
    with open_phone() as phone:
        assert phone.shell(["printf", "%s\\0", *AWKWARD]).split("\0")[:-1] == AWKWARD
        result = phone.script("cat; echo oops >&2; exit 3", stdin=b"x" * 10_000)
        assert (result.code, result.out, result.err) == (3, "x" * 10_000, "oops\n")
        with pytest.raises(RunError, match=r"`ls /nowhere` failed on the phone.*No such file"):
            phone.shell(["ls", "/nowhere"])
        with pytest.raises(RunError, match="did not answer"):
            phone.shell(["sleep", 5], timeout_s=0.2)
        content = os.urandom(300_000)
        phone.push(content, "/data/local/tmp/a b")
        phone.pull("/data/local/tmp/a b", tmp_path / "pulled")
        phone.save_output(["cat", "/data/local/tmp/a b"], tmp_path / "saved")
    assert (tmp_path / "pulled").read_bytes() == (tmp_path / "saved").read_bytes() == content


def test_a_growing_file_is_copied_piece_by_piece(standin, tmp_path):
    content = os.urandom(20_000)
    with open_phone() as phone:
        phone.pull_rest("/data/local/tmp/growing", tmp_path / "copy")
        for size in (10, 4096, 4096, 9000, 20_000):
            phone.push(content[:size], "/data/local/tmp/growing")
            phone.pull_rest("/data/local/tmp/growing", tmp_path / "copy")
            assert (tmp_path / "copy").read_bytes() == content[:size]


def test_each_unusable_phone_has_its_own_message(standin, monkeypatch):
    assert choose() == standin.serial
    with pytest.raises(UserError, match=f"no phone with the serial 'other'.*{standin.serial}"):
        choose("other")
    second = Cable(standin, 5557)
    second.plug()
    with pytest.raises(UserError, match=r"several phones.*emulator-5554, emulator-5556.*--device"):
        choose()
    with monkeypatch.context() as patch:
        patch.setenv("ANDROID_SERIAL", second.serial)
        assert choose() == second.serial
    second.pull()
    for problem, words in (("unauthorized", "not authorised.*Allow USB debugging"), ("offline", "is offline")):
        standin.cable.pull()
        standin.cable.plug(problem)
        with pytest.raises(UserError, match=words):
            choose()
    standin.cable.pull()
    with pytest.raises(UserError, match=r"no phone is attached.*--device local"):
        choose()


def test_missing_adb_is_named(make_standin, monkeypatch):
    monkeypatch.setenv("ADBUTILS_ADB_PATH", "/nowhere/adb")
    with network_namespace(), pytest.raises(UserError, match=r"adb was not found.*platform tools"):
        choose()


def test_android_7_is_refused(make_standin):
    make_standin(api=25)
    with pytest.raises(UserError, match=r"Android 7\.1.*Android 8"), open_phone():
        pass


@pytest.mark.parametrize("ending", [RunError("failed"), KeyboardInterrupt()])
def test_changes_are_undone_however_the_block_ends(standin, ending):
    before = standin.android.snapshot()
    with pytest.raises(type(ending)), open_phone() as phone:
        control.set_brightness(phone, 10)
        with open_phone() as inner:
            control.set_brightness(inner, 20)
            inner.changes.put_setting("global", "new_key", "a b")
        assert standin.android.settings["system"]["screen_brightness"] == "10"
        assert "new_key" not in standin.android.settings["global"]
        control.keep_screen_state(phone)
        phone.shell(control._screen_key(False))
        phone.push(b"x", phone.changes.temporary("/data/local/tmp/x"))
        phone.changes.reverse(4000)
        raise ending
    assert standin.android.snapshot() == before
    assert not standin.path("/data/local/tmp/x").exists()
    assert phone.adb.reverse_list() == []


def test_one_command_at_a_time_and_the_next_restores_after_a_crash(standin):
    before = standin.android.snapshot()
    script = (
        "from tracemix.device import control, phone\n"
        "with phone.open_phone() as held:\n"
        "    control.set_brightness(held, 7); print(flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        with pytest.raises(UserError, match="another tracemix command"), open_phone():
            pass
        first.kill()
    assert standin.android.snapshot() != before
    standin.connect_wireless()
    with open_phone():
        assert standin.android.snapshot() == before


def test_a_change_whose_reply_is_lost_is_still_undone(standin):
    before = standin.android.snapshot()
    standin.before("put system screen_brightness 7", standin.cable.pull)
    with pytest.raises(PhoneLost), open_phone() as phone:
        control.set_brightness(phone, 7)
    standin.cable.plug()
    assert standin.android.settings["system"]["screen_brightness"] == "7"
    with open_phone():
        assert standin.android.snapshot() == before


def test_a_refused_undo_is_reported_and_tried_again(standin, caplog):
    def refuse():
        raise Refusal("java.lang.SecurityException: not now")

    before = standin.android.snapshot()
    standin.before("screen_brightness 102", refuse)
    with open_phone() as phone:
        control.set_brightness(phone, 7)
    assert "adb shell settings put system screen_brightness 102" in caplog.text
    assert standin.android.settings["system"]["screen_brightness_mode"] == "1"
    with open_phone():
        assert standin.android.snapshot() == before


def test_a_restart_ends_only_the_changes_that_do_not_outlast_it(standin):
    with open_phone() as phone:
        phone.changes.apply(
            "battery", ["dumpsys", "battery", "unplug"], ["dumpsys", "battery", "reset"], until_reboot=True
        )
        assert state.battery(phone).frozen
        control.set_brightness(phone, 7)
        control.reboot(phone)
        assert state.setting(phone, "global", "boot_count") == "2"
    assert "dumpsys battery reset" not in standin.calls
    assert standin.android.settings["system"]["screen_brightness"] == "102"


def test_an_undo_is_kept_while_the_phone_cannot_take_it(standin, monkeypatch):
    with open_phone() as phone:
        phone.changes.apply(
            "battery", ["dumpsys", "battery", "unplug"], ["dumpsys", "battery", "reset"], until_reboot=True
        )
        standin.before("boot_count", not_ready)
    with monkeypatch.context() as patch:
        patch.setattr(Phone, "is_unlocked", lambda _: False)
        with pytest.raises(UserError, match="Unlock it once"), open_phone():
            pass
    assert state.battery(phone).frozen
    with open_phone():
        assert not state.battery(phone).frozen


def test_a_phone_that_returns_under_another_serial_may_miss_the_first_question(standin):
    with open_phone() as phone:
        standin.connect_wireless()
        standin.before("getprop", not_ready)
        assert control.wait_until_back(phone, 5)
        assert control.is_wireless(phone)


def test_a_detached_job_keeps_the_changes_and_the_phone(standin):
    before = standin.android.snapshot()
    with open_phone() as phone:
        control.set_brightness(phone, 7)
        phone.jobs.add("replay", {"id": "a"}, detached=True)
    with pytest.raises(UserError, match="tracemix collect"), open_phone():
        pass
    with open_phone(while_busy=True) as phone:
        assert standin.android.snapshot() != before
        (job,) = phone.jobs.waiting()
        assert job.details == {"id": "a"}
        job.finish()
    assert standin.android.snapshot() == before


def test_adb_over_wifi_is_dropped_and_taken_up_again(standin):
    standin.connect_wireless()
    with open_phone() as phone:
        control.drop_link(phone)
        assert control.wait_for(lambda: not phone.is_connected(), 10)
        assert control.wait_until_back(phone, 10)
        assert phone.shell(["id", "-u"]) == "2000\n"


def test_abilities_are_probed(make_standin):
    make_standin(perfetto=True)
    with open_phone() as phone:
        assert {"battery", "power"} <= abilities.services(phone)
        assert "linux.ftrace" in abilities.perfetto_sources(phone)
        assert abilities.has_command(phone, "perfetto")
        assert not abilities.has_command(phone, "tcpdump")


def test_real_phones_battery_and_thermal_dumps(phone_data):
    def read(name):
        return (phone_data / "dumpsys" / name).read_text()

    assert state.parse_battery(read("battery_a13_mtk_tablet.txt")) == state.Battery(58, True, 37, 4060, 1708680, False)
    assert state.parse_battery(read("battery_a8_pixel.txt")).millivolts == 4397
    assert state.parse_thermal(read("thermalservice_a13_mtk_tablet.txt")) == state.Thermal(0)
    assert state.parse_thermal("") == state.Thermal(None)
