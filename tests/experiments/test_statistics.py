"""The statistics, against SciPy's own tests and against experiments whose truth is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tests.experiments.simulated import Lab, outline_of, record
from tracemix.analysis.experiment.results import pilot_forecast, summarise
from tracemix.analysis.experiment.statistics import compare_paired, detectable, holm, rounds_needed


@given(st.integers(0, 10**6), st.integers(3, 40), st.floats(0.9, 1.1))
def test_a_comparison_is_scipys_paired_test(seed, rounds, factor):
    random = np.random.default_rng(seed)
    a, b = random.normal(100, 3, rounds), factor * random.normal(100, 3, rounds)
    ours, theirs = compare_paired(a, b), stats.ttest_rel(b, a)
    assert ours.p == pytest.approx(theirs.pvalue)
    assert ours.difference_interval == pytest.approx(tuple(theirs.confidence_interval()))
    assert ours.cliffs_delta == pytest.approx(np.sign(b[:, None] - a).mean())
    low, high = ours.saving_interval
    assert low < ours.saving < high
    assert (low < 0 < high) == (ours.p > 0.05)
    assert stats.ttest_1samp(b - (1 - low) * a, 0).pvalue == pytest.approx(0.05)


def test_holm_and_power_match_textbook_values():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert [rounds_needed(effect, 1, 0.05) for effect in (0.2, 0.5, 0.8, 0)] == [199, 34, 15, None]
    assert detectable(2, 34, 0.05) == pytest.approx(0.99, abs=0.005)


@given(st.integers(2, 3000), st.floats(1e-3, 0.05))
def test_the_rounds_needed_for_the_smallest_detectable_saving_are_the_planned_ones(rounds, alpha):
    assert rounds_needed(1.000001 * detectable(1, rounds, alpha), 1, alpha) == rounds


def test_one_step_of_a_coarse_gauge_in_a_few_rounds_is_no_finding():
    assert compare_paired(np.full(3, 1260.0), np.full(3, 1200.0), resolution=60).p > 0.05


def test_equal_variants_are_rarely_called_different_and_a_saving_is_covered():
    assert Lab(seconds=20).false_findings(200, variants=3) <= 0.08
    coverage, power = Lab(seconds=20).coverage_and_power(200)
    assert 0.92 <= coverage <= 0.99
    assert power > 0.3


def test_meters_are_not_pooled_and_a_failed_run_takes_only_its_round():
    records = [record(n, "v0", {"log_joules": 100 + n, "gauge_joules": 50.0 + n}) for n in range(1, 6)]
    records += [record(n, "v1", {"log_joules": 0.9 * (100 + n)}) for n in range(1, 4)]
    records += [record(4, "v1", {"log_joules": 1}, status="short"), record(5, "v1", {}, overrun=True)]
    records += [record(n, "idle", {"log_joules": 51}) for n in range(1, 6)]
    result = summarise(outline_of(2, 5), records)
    log, gauge = result["comparisons"]
    assert (log["rounds"], log["failures"], log["overruns"], log["verdict"]) == (3, 1, 1, "less")
    assert (log["saving"], log["saving_above_idle"]) == pytest.approx((0.1, 0.2))
    assert (gauge["saving"], gauge["verdict"]) == (None, "too few rounds")
    assert any("flatter" in notice for notice in result["notices"])


def test_the_pilots_smallest_saving_is_found_four_times_in_five():
    random = np.random.default_rng(1)
    pilot = [record(n, "v0", {"log_joules": random.normal(100, 2)}, phase="pilot") for n in range(2000)]
    (forecast,) = pilot_forecast(outline_of(2, 10), pilot)
    less = 100 * (1 - forecast["detectable_saving"])
    found = stats.ttest_rel(random.normal(100, 2, (10, 4000)), random.normal(less, 2, (10, 4000))).pvalue < 0.05
    assert found.mean() == pytest.approx(0.8, abs=0.03)


def test_a_difference_with_next_to_no_spread_needs_the_fewest_rounds():
    assert rounds_needed(3.0, 1e-14, 0.01) == 2
