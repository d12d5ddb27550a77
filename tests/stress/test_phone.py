"""Stress on the stand-in phone: the real engine behind the real adb, and the remote host across its link."""

import subprocess
import sys
import time

import pandas as pd

import tracemix
from tests.phone.support import await_time_zero
from tests.standin.android import SERIAL
from tests.standin.wifi import COMPUTER, PHONE
from tests.stress.support import exchange


def test_a_phones_limit_is_sought_and_it_is_left_as_it_was(standin, tmp_path):
    before = standin.android.snapshot()
    config = {"duration": "1s", "start": 50, "max": 100, "period": "1s"}
    run = tracemix.stress(exchange(), config, tmp_path / "run", find_limit="5s", report=False)
    summary, sent = run.summary, 150
    assert run.ok
    assert summary["totals"]["ok"] == pd.read_csv(run.folder / "periods.csv")["ok"].sum() == sent
    assert summary["devices"][0]["host"]["after_zero"]["bytes_sent"] == 1000 * sent
    assert (summary["device"]["kind"], summary["live_link"]) == ("phone", True)
    assert len(summary["phone"]["readings"]) >= 2
    published = (run.folder / "run.json").read_text()
    assert not [word for word in (SERIAL, standin.serial, PHONE, COMPUTER) if word in published]
    assert (standin.android.snapshot(), standin.app.jobs()) == (before, [])


def test_a_killed_run_is_fetched_from_the_phone_and_finished(standin, cli, tmp_path):
    before, folder = standin.android.snapshot(), tmp_path / "run"
    trace = tracemix.write_trace(exchange(), tmp_path / "t.parquet").path
    script = "import sys, tracemix; tracemix.stress(sys.argv[1], {'duration': '5min', 'start': 50}, sys.argv[2])"
    with subprocess.Popen([sys.executable, "-c", script, trace, folder]) as command:
        await_time_zero(standin)
        time.sleep(2)
        command.kill()
    assert "Run `tracemix collect` alone first" in cli("collect", folder).err
    assert f"tracemix collect {folder}" in cli("collect").err
    assert "report.html" in cli("collect", folder).out
    summary = tracemix.read_run(folder).summary
    assert summary["status"] in ("stopped", "failed")
    assert summary["totals"]["ok"] == pd.read_csv(folder / "periods.csv")["ok"].sum() >= 50
    assert (standin.android.snapshot(), standin.app.jobs()) == (before, [])
