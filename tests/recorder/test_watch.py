"""How often a recorded program is looked at, on a virtual clock."""

import os
from types import SimpleNamespace

import pytest

from tracemix.recorder.local import watch
from tracemix.recorder.local.watch import LOOK_EVERY_S, LOOK_SHARE, Watch

QUICK_S = LOOK_EVERY_S * LOOK_SHARE / 2
SLOW_S = LOOK_EVERY_S * LOOK_SHARE * 10


@pytest.fixture
def sleeps_after(monkeypatch):
    """The sleep that follows each look, given the CPU time that each takes."""

    def follow(*costs):
        spent, sleeps = [], []
        monkeypatch.setattr(watch, "time", SimpleNamespace(thread_time=lambda: sum(spent), sleep=sleeps.append))
        monkeypatch.setattr(Watch, "_look", lambda self: spent.append(costs[len(spent)]))
        Watch(os.getpid(), gate=None, shared=None, keeper=None)._until(lambda: len(spent) == len(costs))
        return sleeps

    return follow


def test_one_slow_look_does_not_delay_the_next(sleeps_after):
    assert sleeps_after(SLOW_S, QUICK_S, SLOW_S, QUICK_S) == [LOOK_EVERY_S] * 4


def test_looks_that_stay_slow_keep_to_their_share_of_a_core(sleeps_after):
    long = SLOW_S / LOOK_SHARE
    assert sleeps_after(SLOW_S, SLOW_S, SLOW_S, QUICK_S) == pytest.approx([LOOK_EVERY_S, long, long, LOOK_EVERY_S])
