"""The energy of a run: an aligned log, the fuel gauge, the rails and the estimate."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tracemix
from tests.analysis.meters import Bench, gauge_readings
from tests.analysis.samples import chat, run_of
from tests.traces.make import S, trace_of
from tracemix.analysis.energy.align import align
from tracemix.analysis.energy.gauge import gauge_energy
from tracemix.analysis.energy.logs import run_log_energy
from tracemix.analysis.energy.result import NoFigure, Window
from tracemix.api.meters import Meter, run_energy
from tracemix.errors import UserError
from tracemix.recorder.formats.power.profile import read_power_profile
from tracemix.traces.power import PowerSeries
from tracemix.traces.table import Source, sources_for

SAMSUNG_STEP_UAH = 4300
PROFILE = """<device name="Android">
<item name="cpu.suspend">5</item><item name="cpu.idle">2</item><item name="cpu.active">10</item>
<item name="cpu.cluster_power.cluster1">20</item>
<array name="cpu.core_power.cluster0"><value>10</value><value>40</value></array>
<array name="cpu.core_power.cluster1"><value>50</value><value>200</value></array>
<item name="screen.on">100</item><item name="screen.full">255</item><item name="gps.on">50</item>
<item name="radio.active">150</item><item name="wifi.active">0.1</item></device>"""


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.floats(3, 40), st.floats(-5e-4, 5e-4), st.sampled_from([10, 60, 300]))
def test_alignment_is_within_10_ms_on_a_noisy_drifting_log(seed, offset_s, drift, seconds):
    bench = Bench(seconds, offset_s=offset_s, drift=drift, noise_w=0.8, seed=seed)
    found = align(bench.series(), bench.pulses)
    assert [found.in_log(0), found.in_log(seconds)] == pytest.approx(
        [offset_s, offset_s + seconds * (1 + drift)], abs=0.01
    )


def test_the_command_measures_a_run_by_its_log_and_plots_it(cli, tmp_path):
    bench = Bench()
    run = run_of(tmp_path / "run", chat(), failures={"count": 1}, **bench.summary)
    log = bench.write(tmp_path / "log.csv")
    result = cli("energy", run.folder, "--log", log, "-o", tmp_path / "out", "--json").json
    assert result["joules"] == pytest.approx(bench.joules, rel=3e-3)
    assert (result["meter"], result["resolution"]) == ("Monsoon power monitor", "a sample every 1 ms")
    assert "1 failed action" in (tmp_path / "out" / "report.html").read_text()
    assert (tmp_path / "out" / "power.pdf").read_bytes().startswith(b"%PDF")
    halves = [run_energy(run, Meter("log", log), window).joules for window in (Window(0, 25), Window(25, 60))]
    assert sum(halves) == pytest.approx(result["joules"])
    assert "load pulse" in cli("energy", run.folder, "--log", log, "--end", "62s").err


@pytest.mark.parametrize("seed", range(8))
def test_the_log_of_another_run_is_refused(seed):
    with pytest.raises(NoFigure, match="misses the run"):
        align(Bench(90, seed=seed).series(), Bench(60).pulses)


def test_a_log_that_stops_early_or_has_a_gap_is_refused():
    bench = Bench()
    series = bench.series()
    for kept, cause in ((series.t_s < 40, "misses part of the run"), (abs(series.t_s - 30) > 1, "1 gap of 2 s")):
        with pytest.raises(NoFigure, match=cause):
            run_log_energy(PowerSeries(series.t_s[kept], series.watts[kept]), bench.summary, Window(0, 60))


def test_one_log_of_two_runs_needs_the_clock_or_an_offset():
    bench, window = Bench(hertz=500), Window(0, 60)
    one = bench.series()
    both = PowerSeries(np.arange(2 * len(one.t_s)) / 500, np.append(one.watts, one.watts * 1.1))
    second_s = len(one.t_s) / 500 + bench.offset_s
    with pytest.raises(NoFigure, match="several places"):
        run_log_energy(both, bench.summary, window)
    by_hand = run_log_energy(both, bench.summary, window, offset_s=second_s)
    by_clock = run_log_energy(
        replace(both, unix_offset_s=1e9), bench.summary | {"time_zero_unix_s": 1e9 + second_s + 3}, window
    )
    assert "put the run 3 s elsewhere" in by_clock.notes[-1]
    assert [by_hand.joules, by_clock.joules] == pytest.approx([bench.joules * 1.1] * 2, rel=5e-3)


def test_without_pulses_only_time_stamps_place_a_log():
    series = PowerSeries(np.arange(100.0), np.arange(100.0), unix_offset_s=1e9)
    assert run_log_energy(series, {"time_zero_unix_s": 1e9 + 10}, Window(0, 40)).joules == pytest.approx(1200)
    for summary, seconds, cause in (
        ({}, 40, "--pulse"),
        ({"time_zero_unix_s": 1e9 + 500}, 40, "misses the whole run"),
        ({"time_zero_unix_s": 1e9}, 5, "about 20 s"),
    ):
        with pytest.raises(NoFigure, match=cause):
            run_log_energy(series, summary, Window(0, seconds))


@pytest.mark.parametrize("scale", [1, -1, 1e-3, 1e3])
def test_the_gauge_is_read_in_any_makers_unit_and_sign(scale):
    assert gauge_energy(gauge_readings(3600, scale=scale), Window(0, 3600)).joules == pytest.approx(3600, rel=0.005)


@given(
    st.integers(5, 7200), st.floats(0.03, 3), st.sampled_from([1, 500, SAMSUNG_STEP_UAH]), st.sampled_from([10, 900])
)
def test_a_gauge_figure_is_within_five_percent_or_is_not_given(seconds, watts, step_uah, every_s):
    try:
        joules = gauge_energy(gauge_readings(seconds, watts, step_uah, every_s), Window(0, seconds)).joules
    except NoFigure as refusal:
        assert seconds < refusal.needed_s < 2 * max(62 / 0.05 / watts, 20 * seconds)
    else:
        assert joules == pytest.approx(watts * seconds, rel=0.053)


def test_a_run_too_short_for_its_gauge_is_told_a_length_that_suffices():
    with pytest.raises(NoFigure, match=r"steps of 61\.9 J") as refused:
        gauge_energy(gauge_readings(300, step_uah=SAMSUNG_STEP_UAH), Window(0, 300))
    seconds = refused.value.needed_s
    assert 1240 <= seconds <= 1800
    assert gauge_energy(gauge_readings(seconds, step_uah=SAMSUNG_STEP_UAH), Window(0, seconds)).resolution_joules > 61


def test_one_step_gives_only_a_least_length():
    with pytest.raises(NoFigure, match=r"more than 2[01] min"):
        gauge_energy(gauge_readings(60, step_uah=SAMSUNG_STEP_UAH), Window(0, 60))


def test_a_night_asleep_is_not_taken_for_one_step():
    first, last = gauge_readings(28_800, watts=0.06, every_s=28_800)
    joules = gauge_energy([first, {**first, "t_ns": 10 * S}, last], Window(0, 28_800)).joules
    assert joules == pytest.approx(1728, rel=1e-3)


def with_rails(readings, watts, stale_s=0):
    for reading in (readings[0], readings[-1]):
        t_ns = reading["t_ns"] - stale_s * S
        rail = {"energy_uj": 10**9 + watts * t_ns / 1e3, "t_ns": t_ns}
        reading["rails"] = [{**rail, "name": name, "measured": name != "model"} for name in ("cpu", "modem", "model")]
    return readings


def test_meters_stand_side_by_side_and_rails_work_while_charging(tmp_path):
    run = run_of(tmp_path / "a", chat(), duration_s=900, phone={"readings": with_rails(gauge_readings(900), 0.3)})
    result = tracemix.energy(run, tmp_path / "a.png")
    assert [result["joules"], result["other_meters"][0]["joules"]] == pytest.approx([900, 540], rel=1e-3)
    run = run_of(
        tmp_path / "b", chat(), duration_s=900, phone={"readings": with_rails(gauge_readings(900, plugged=True), 0.3)}
    )
    result = tracemix.energy(run)
    assert (result["meter"], result["components"]) == ("the phone's power rails", {"cpu": 270, "modem": 270})
    assert "plugged in" in result["other_meters"][0]["reason"]


@pytest.mark.parametrize(
    ("summary", "cause"),
    [
        ({}, "no readings"),
        ({"phone": {"readings": gauge_readings(600), "plugged_during_run": True}}, "plugged in"),
        ({"phone": {"readings": gauge_readings(600, watts=-1)}}, "counter rose"),
        (
            {"phone": {"readings": gauge_readings(600, charge_counter=None)}},
            "no readings of a battery's charge counter",
        ),
        ({"phone": {"readings": gauge_readings(300)}}, "nearest reading"),
        (
            {"phone": {"readings": with_rails(gauge_readings(600, plugged=True), 1, stale_s=25)}},
            "power rails resolve.*min",
        ),
    ],
)
def test_no_misleading_figure_is_given(cli, tmp_path, summary, cause):
    run = run_of(tmp_path / "run", chat(), duration_s=600, **summary)
    with pytest.raises(UserError, match=cause):
        tracemix.energy(run)
    assert "joules" not in cli("energy", run.folder, "--json").json


def test_the_estimate_by_component(cli, tmp_path):
    (tmp_path / "p.xml").write_text(PROFILE)
    rows = [
        {"t_ns": 0, "dur_ns": 10 * S, "kind": "screen", "amount": 51},
        {"t_ns": 5 * S, "dur_ns": 15 * S, "kind": "wakelock"},
        *({"t_ns": 2 * S, "dur_ns": 4 * S, "kind": "cpu", "amount": 4 * S, "thread": name} for name in "ab"),
        {"t_ns": 30 * S, "dur_ns": 8 * S, "kind": "location", "resource": "gps/l1"},
        {"t_ns": 50 * S, "dur_ns": 8 * S, "kind": "location", "resource": "network/l2"},
        {"t_ns": 60 * S, "dur_ns": S, "kind": "net_recv", "amount": 9},
    ]
    sources = sources_for(["net_send", *(row["kind"] for row in rows)], Source("test"))
    trace = trace_of(rows, duration_ns=100 * S, sources=sources)
    result = tracemix.energy(trace, power_profile=tmp_path / "p.xml", voltage=4, network="cellular")
    milliamp_seconds = {"suspend": 500, "awake": 40, "cpu": 1720, "screen": 1510, "gps": 400, "cellular": 1650}
    assert result["components"] == pytest.approx({name: value * 0.004 for name, value in milliamp_seconds.items()})
    assert result["estimate"]
    run = run_of(tmp_path / "run", trace, not_exercised=["location"])
    text = cli("energy", run.folder, "--power-profile", tmp_path / "p.xml").out
    assert text.startswith("Estimate: ")
    assert all(reason in text for reason in ("left out: not exercised", "left out: not in the profile"))
    mobile = run_of(tmp_path / "mobile", trace, network={"type": "cellular"})
    assert tracemix.energy(mobile, power_profile=tmp_path / "p.xml", voltage=4)["components"] == result["components"]


@pytest.mark.parametrize("hours", [0.01, 8])
def test_the_estimate_s_time_awake_does_not_depend_on_the_length_of_the_trace(tmp_path, hours):
    (tmp_path / "p.xml").write_text(PROFILE)
    rows = [
        {"t_ns": 0, "dur_ns": 2 * S, "kind": "wakelock"},
        {"t_ns": 0, "dur_ns": 2 * S, "kind": "cpu", "amount": S},
        {"t_ns": 3 * S, "dur_ns": 2 * S, "kind": "cpu", "amount": S},
        *({"t_ns": 6 * S, "dur_ns": S, "kind": "cpu", "amount": S, "thread": name} for name in "ab"),
    ]
    trace = trace_of(rows, duration_ns=round(hours * 3600 * S))
    parts = tracemix.energy(trace, power_profile=tmp_path / "p.xml", voltage=4)["components"]
    assert parts["awake"] == pytest.approx((2 + 1 + 1) * 2 * 0.004)


@pytest.mark.parametrize(
    ("phone", "currents"),
    [
        ("nexus5", (3.2, 17.4, 0, 386.2, 82.75, 76.23, 73.24)),
        ("pocof1", (4.35, 8.1, 0, 416.77, 103.44, 53.42, None)),
        ("pixel1", (5.837, 1.334, 18.76 + 21.155, 297.918, 122.78, 30, 107)),
        ("pixel6", (10, 28.6, 12.37 + 5.94, 254.25, 98, 22.6, 98)),
    ],
)
def test_both_generations_of_real_profiles(phone_data, phone, currents):
    p = read_power_profile(phone_data / "power" / f"power_profile_{phone}.xml")
    found = (p.suspend_ma, p.awake_ma, p.cpu_running_ma, p.cpu_core_ma, p.screen_on_ma, p.gps_ma, p.wifi_ma)
    assert found == pytest.approx(currents)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            '<device><item name="screen.on">0.1</item><array name="cpu.active"><value>0.1</value></array></device>',
            "placeholders",
        ),
        ('<device><item name="screen.on">lots</item></device>', "screen.on: 'lots'"),
        ("\x03\x00\x08\x00", "not XML"),
    ],
)
def test_a_useless_profile_is_refused(tmp_path, text, cause):
    (tmp_path / "p.xml").write_text(text)
    with pytest.raises(UserError, match=cause):
        read_power_profile(tmp_path / "p.xml")
