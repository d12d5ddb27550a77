"""What the app's answers mean for a run."""

from types import SimpleNamespace

import pytest

from tracemix.replayer.phone import speed
from tracemix.replayer.phone.app import Status
from tracemix.replayer.phone.facts import facts_of


@pytest.mark.parametrize(("has_traffic", "adb_reverse"), [(True, False), (False, False), (True, True)])
def test_a_change_of_the_default_network_fails_a_run_that_uses_it(has_traffic, adb_reverse):
    report = {"network": {"type": "wifi", "bound": False, "changed": True}}
    facts = facts_of(Status("done"), report, {"zero_ns": 1}, [], adb_reverse=adb_reverse, has_traffic=has_traffic)
    fails = has_traffic and not adb_reverse
    assert bool(facts["faults"]) == fails
    assert "network changed" in facts["faults" if fails else "notes"][0]


def test_a_speed_from_behind_is_kept_only_until_the_app_has_been_in_front(tmp_path, monkeypatch):
    answers = iter([(5, False), (6, False), (9, True)])
    monkeypatch.setattr(speed, "_measure", lambda _: dict(zip((speed.RUNTIME, "in_front"), next(answers), strict=True)))
    phone = SimpleNamespace(folder=tmp_path)
    assert [speed.cpu_speed(phone)[speed.RUNTIME] for _ in range(4)] == [5, 5, 9, 9]
