"""Curves and their distances, against sums worked out action by action."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracemix.analysis import curves
from tracemix.analysis.curves import cumulative, largest_gap, time_shifts_ns

ACTIONS = st.lists(st.tuples(st.integers(0, 200), st.integers(0, 60), st.integers(0, 10**9)), max_size=25)
EVERY_NS = np.arange(-50.0, 350)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(curves, "_CHUNK", 7)


def curve(actions):
    return cumulative(*np.array(sorted(actions), np.int64).reshape(-1, 3).T)


def slowly(actions, times):
    return sum((amount * np.clip((times - t) / max(dur, 1), 0, 1) for t, dur, amount in actions), 0 * times)


@given(ACTIONS)
def test_a_curve_spreads_each_amount_over_its_duration(actions):
    assert curve(actions).at(EVERY_NS) == pytest.approx(slowly(actions, EVERY_NS), abs=1e-2)


@given(ACTIONS, ACTIONS, st.integers(0, 40))
def test_the_largest_gap_is_exact(a, b, shift):
    ahead = [slowly(x, EVERY_NS) - slowly(y, EVERY_NS + shift) for x, y in ((a, b), (b, a))]
    assert largest_gap(curve(a), curve(b), shift) == pytest.approx(max(np.max(ahead), 0), abs=1e-2)


@given(ACTIONS.filter(lambda actions: sum(action[2] for action in actions)), st.integers(0, 40))
def test_a_delayed_copy_has_that_time_shift_and_no_gap_once_it_is_allowed(actions, delay):
    a, b = curve(actions), curve([(t + delay, dur, amount) for t, dur, amount in actions])
    assert np.median(time_shifts_ns(a, b)) == pytest.approx(delay)
    assert largest_gap(a, b, delay) == pytest.approx(0, abs=1e-2)


def test_huge_instants_do_not_disturb_a_slow_sample():
    hour = 3600 * 10**9
    actions = [(0, hour, 1000), *((t * 10**9, 0, 10**9 + t) for t in range(50))]
    times = np.array([hour / 2, hour])
    assert curve(actions).at(times) == pytest.approx(slowly(actions, times), abs=0.01)
