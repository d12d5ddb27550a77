"""Stress on the stand-in phone: the real engine behind the real adb, and the remote host across its link."""

import pandas as pd

import tracemix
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
