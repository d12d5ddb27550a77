import sys

import pytest

from benchmarks.events.score import detected, matched, outcomes
from benchmarks.events.takes import take
from tracemix.traces.events import Rules

pytestmark = pytest.mark.alone

MS = 1_000_000


def test_events_are_matched_one_to_one_within_100_ms():
    truth = [(1000 * MS, "push"), (1050 * MS, "timer"), (5000 * MS, "tap")]
    found = [(1020 * MS, "push"), (5101 * MS, "idle")]
    assert [pair[1:] for pair in matched(truth, found)] == [("push", "push"), ("timer", ""), ("tap", ""), ("", "idle")]


@pytest.mark.skipif(sys.platform != "linux", reason="recording a program needs Linux")
def test_a_recorded_app_has_an_anchor_at_each_of_its_alarms():
    pairs = outcomes([take("tuning", "mail", seed=1, seconds=8)], detected, Rules())
    alarms = pairs[pairs.truth == "alarm"]
    assert len(alarms) >= 1
    assert (alarms.found == "alarm").all()
    assert "push" not in set(pairs.found)
