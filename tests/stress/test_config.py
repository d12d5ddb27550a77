"""Configurations and the schedules that they give."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tests.traces.make import S
from tracemix.errors import UserError
from tracemix.replayer.stress.config import Bar, load_config, parse_bar
from tracemix.replayer.stress.schedule import RANDOM_DRAWS, make_schedule, think_time_s


def schedule_of(recorded_rate=3.0, **values):
    return make_schedule(load_config({"duration": "60s", "start": 100, **values}), recorded_rate)


def levels(schedule):
    return [level for _, level in schedule.segments]


def test_a_linear_load_rises_each_period_and_stays_at_its_max():
    assert schedule_of(model="linear", step=100, period="5s", max=350).segments == [
        (0, 100),
        (5 * S, 200),
        (10 * S, 300),
        (15 * S, 350),
    ]


@pytest.mark.parametrize(("start", "rate"), [("2x", 6), ("0,5 X", 1.5), ("100/s", 100), ("90/min", 1.5), (7, 7)])
def test_ways_to_write_a_rate(start, rate):
    assert levels(schedule_of(start=start)) == [rate]


@pytest.mark.parametrize("written", [[0, 50], "0..50", "0-50", "0 - 50", "0 to 50", 50])
def test_a_random_load_stays_in_its_range_and_follows_its_seed(written):
    drawn = levels(schedule_of(range=written, seed=4, period="100ms"))
    assert (min(drawn), max(drawn)) == (100, 150)
    assert drawn == levels(schedule_of(range=[0, 50], seed=4, period="100ms"))
    assert drawn != levels(schedule_of(range=[0, 50], seed=5, period="100ms"))


def test_a_schedule_does_not_grow_with_the_run():
    assert len(schedule_of(duration="15d").segments) == 1
    assert len(schedule_of(duration="15d", step=100, max=1000).segments) == 10
    assert len(schedule_of(duration="300d", range=[-50, 50]).segments) == RANDOM_DRAWS


def test_the_think_time_follows_from_users_rate_and_response_time():
    assert think_time_s(1000, 50, 0.25) == 19.75
    assert think_time_s(10, 50, 0.25) == 0


@pytest.mark.parametrize(
    ("values", "key"),
    [
        ({"strat": 1}, "Did you mean 'start'"),
        ({"duration": 60}, "duration"),
        ({"duration": "0s"}, "duration"),
        ({"start": -1}, "start"),
        ({"start": 0}, "start"),
        ({"start": "2e6"}, "start"),
        ({"mode": "gently"}, "mode"),
        ({"model": "linear"}, "step"),
        ({"step": 0}, "step"),
        ({"step": 10, "max": 50}, "max"),
        ({"step": 500_000}, "max"),
        ({"step": "1e-9", "duration": "300d", "period": "1s"}, "period"),
        ({"step": 1, "period": "0s"}, "period"),
        ({"model": "random"}, "range"),
        ({"range": [9, 1]}, "range"),
        ({"range": [-200, 0]}, "range"),
        ({"range": [1, 2, 3]}, "range"),
        ({"think": "1s"}, "think"),
        ({"mode": "queued", "think": "1s", "rate": 5}, "think"),
        ({"mode": "queued", "start": 2.5}, "start"),
        ({"mode": "queued", "start": "2x"}, "start"),
        ({"mode": "queued", "start": 20, "in_flight": 10}, "start"),
        ({"mode": "queued", "rate": 0}, "rate"),
        ({"interval": "1s", "duration": "15d"}, "interval"),
        ({"in_flight": 0}, "in_flight"),
        ({"changes": [{"at": "2s", "to": 1}, {"at": "1s", "to": 1}]}, "changes"),
    ],
)
def test_an_impossible_configuration_is_refused_with_its_key(values, key):
    with pytest.raises(UserError, match=key):
        schedule_of(**values)


@given(
    st.sampled_from([{}, {"step": "0.7x", "max": 400}, {"range": ["-1x", 40], "seed": 3}]),
    st.lists(st.tuples(st.integers(0, 60 * S), st.floats(0, 1e6)), max_size=4).map(sorted),
)
def test_the_written_configuration_gives_the_same_load_again(values, changes):
    first = schedule_of(recorded_rate=1 / 3, **values)
    written = yaml.safe_load(yaml.safe_dump(first.as_settings(changes, 60 * S)))
    again = make_schedule(load_config(written), recorded_rate=99)
    assert (again.segments, again.changes) == (first.segments, changes)


def test_the_bar_of_a_search():
    assert parse_bar("20ms") == Bar(20 * 10**6, 0)
    assert parse_bar("0,5 s, 1,5%") == Bar(S // 2, 0.015)
    for wrong in ("20", "1%", "0s", "20ms,5"):
        with pytest.raises(UserError, match="find-limit"):
            parse_bar(wrong)
