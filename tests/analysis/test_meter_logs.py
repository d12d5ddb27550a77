"""Meter logs read alone: real ones, the ways that people write them, and what must be refused."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tracemix
from tracemix.errors import UserError
from tracemix.traces.power import PowerSeries

GAUGE = "Timestamp,BATTERY_PROPERTY_CURRENT_NOW,EXTRA_VOLTAGE"


@pytest.fixture
def energy_of(tmp_path):
    def read(text, **options):
        (tmp_path / "log.csv").write_text(text, encoding="utf-8")
        return tracemix.energy(tmp_path / "log.csv", **options)

    return read


@pytest.mark.parametrize(
    ("name", "options", "seconds", "joules"),
    [
        ("monsoon_powertool_decimal_comma", {}, 30.080, "29.8106"),
        ("monsoon_powertool_decimal_comma", {"columns": ["Main Avg Current (mA)"]}, 30.080, "29.7854"),
        ("batterymanager_pixel3_gps", {}, 64.347, "45.13387"),
        ("batterymanager_galaxyj7_gps", {}, 64.570, "31.6215"),
    ],
)
def test_real_logs(phone_data, name, options, seconds, joules):
    result = tracemix.energy(phone_data / "power" / f"{name}.csv", **options)
    assert f"{result['joules']:.{len(joules) - 3}f}" == joules
    assert result["duration_s"] == pytest.approx(seconds)
    assert any("in mA, not µA" in note for note in result["notes"]) == ("galaxy" in name)


def test_real_rails(phone_data):
    result = tracemix.energy(phone_data / "perfetto" / "a13_pixel6a_sched_rails.perfetto-trace")
    assert (round(result["joules"], 6), len(result["components"])) == (1.197946, 16)


@pytest.mark.parametrize(
    "text",
    [
        "time_s,power_w\n0,1\n1,2\n2,3\n",
        "Bench 4\n\nTime [ms];Power [mW]\n0;1000,0\n\n1000;2000,0\n2000;3000,0\n",
        "timeMs\tcurrentMicroamps\tvoltage\n0\t250000\t4\n1000\t500000\t4\n2000\t750000\t4\n",
        "Time M S,Current (M A),Power Supply (V)\n0,250,4\n1000,500,4\n2000,750,4\n",
        "t_s,current1_mA,battery_U_V\n0,250,4\n1,500,4\n2,750,4\n",
        "seconds,watts\n0,-1\n1,-2\n2,-3\n",
        "time,current,voltage\ns,mA,V\n0,250,4\n1,500,4\n2,750,4\n",
        "timestamp,power (W)\n1700000000000,1\n1700000001000,2\n1700000002000,3\n",
        "time,power (W)\n2024-03-31T01:59:59+01:00,1\n2024-03-31T03:00:00+02:00,2\n2024-03-31T03:00:01+02:00,3\n",
        "time,power (W)\n01/02/2024 11:59:59 PM,1\n02/02/2024 12:00:00 AM,2\n02/02/2024 12:00:01 AM,3\n",
        "Date,Time,Power (W)\n1.2.24,23:59:59.5,1\n2.2.24,00:00:00.5,2\n2.2.24,00:00:01.5,3\n",
        "Time (s),Main Avg Power (W),Main Max Power (W)\n0,00,1,000,9,0\n1,00,2,000,9,0\n2,00,3,000,9,0\n",
        "time (s),power (W)\n0,1\n1,1.5\n1,2.5\n2,3\n",
        "t (s),I (A),U (V)\n0,0.25,4\n1,0.5,\n2,0.75,4\n",
        f"{GAUGE}\n1700000000000,250000,4000\n1700000001000,500000,4000\n1700000002000,750000,4000\n",
        f"{GAUGE}\n1700000000000,-250,4000\n1700000001000,-500,4000\n1700000002000,-750,4000\n",
    ],
)
def test_every_spelling_gives_the_same_figure(energy_of, text):
    result = energy_of(text)
    assert (result["joules"], result["mean_watts"]) == pytest.approx((4, 2))
    assert "every 1 s" in result["resolution"]


def test_monsoons_python_library_calls_seconds_ms(energy_of):
    for step in (0.0002, 0.2):
        rows = "".join(f"{i * step:.4f},250,4.0,\n" for i in range(5001))
        assert energy_of(f"Time(ms),Main(mA),Main Voltage(V),\n{rows}")["joules"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("text", "cause", "options"),
    [
        ("time,power (W)\n0,2\n2,2\n", "unit of 'time' is ambiguous", {"units": "time=s"}),
        ("time (s),power\n0,2000\n2,2000\n", "unit of 'power' is ambiguous", {"units": {"power": "mW"}}),
        ("time (s),current (A)\n0,0.5\n2,0.5\n", "no voltage", {"voltage": 4}),
        ("time (s),a power (W),b power (W)\n0,1,2\n2,1,2\n", "several columns", {"columns": ["b power (W)"]}),
        ("time (s),power (W)\n0,2\n0.1,2\n0.2,2\n0.3,2\n2,2\n", "1 gap of 1.7 s.*at 0.300 s", {"max_gap": "2s"}),
        ("time (s),Main(A),USB(mA)\n0,0.5,90\n2,0.5,90\n", "no voltage", {"voltage": 4, "allow_plugged": True}),
        (f"{GAUGE}\n1700000000000,7000,4000\n1700000002000,7000,4000\n", "ambiguous", None),
        (f"{GAUGE},EXTRA_PLUGGED\n1700000000000,500,4000,0\n1700000002000,500,4000,2\n", "was charging", None),
        (f"{GAUGE}\n1700000000000,-2147483648,4000\n1700000002000,-2147483648,4000\n", "no two readings", None),
        ("time (s),Main(mA),USB(mA),Main Voltage(V)\n0,5,90,4\n2,5,90,4\n", "was charging", None),
        ("time (s),power (W)\n0,2\n1,2\n2,2\n3,-1\n4,-1\n", "was charging", None),
        ("time (s),power (W)\n0,2\n5,2\n3,2\n", "line 4: time runs backwards", None),
        ("time (s),power (W)\n0,2\n1,oops\n", "line 3.*oops", None),
        ("time (s),power (W)\n0,2\n1,inf\n", "line 3", None),
        ("time (s),Main Power (W)\n0,00,1,500\n1,00,1,50\n", "line 3.*digits", None),
        ("time,power (W)\n12:01,2\n12:02,2\n", "hours and minutes", None),
        ("time (s),power (10 mW)\n0,2\n2,2\n", "ambiguous", None),
        ("time_s,power_10mW\n0,2\n2,2\n", "ambiguous", None),
        ("time (s),power (W)\n", "no two readings", None),
        ("a,b\n1,2\n", "not a meter's log", None),
        ("", "empty", None),
    ],
)
def test_a_refusal_names_its_cause_and_its_remedy_works(energy_of, text, cause, options):
    with pytest.raises(UserError, match=cause):
        energy_of(text)
    if options:
        assert energy_of(text, **options)["joules"] == pytest.approx(4)


def test_a_window_of_a_log(energy_of):
    text = "time (s),power (W)\n0,0\n1,1\n2,2\n3,3\n"
    assert energy_of(text, start="500ms", end=2.5)["joules"] == pytest.approx(3)
    with pytest.raises(UserError, match="misses the last 2 s"):
        energy_of(text, end="5s")


@given(st.lists(st.tuples(st.floats(0.01, 5), st.floats(0, 9)), min_size=2, max_size=30), st.floats(0, 1))
def test_the_integral_is_the_trapezoid_rule_wherever_it_is_cut(samples, share):
    steps, watts = np.array(samples).T
    t_s = np.cumsum(steps)
    cut = t_s[0] + share * (t_s[-1] - t_s[0])
    times = np.append(t_s[t_s < cut], cut)
    expected = np.trapezoid(np.interp(times, t_s, watts), times)
    assert PowerSeries(t_s, watts).joules(t_s[0], cut) == pytest.approx(expected, abs=1e-9)
