"""Compares two variants by the rounds that they share, so that slow drift cancels."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, stats

from tracemix.traces.power import Floats

ALPHA = 0.05
POWER = 0.8
MOST_ROUNDS = 100_000
# Far above this SciPy gives no power at all, and a spread of mere rounding errors gets there.
_LARGEST_EFFECT = 1e4


@dataclass(frozen=True)
class Paired:
    """`difference` is the variant less the baseline; `saving` is a share of the baseline. Intervals are 95%."""

    difference: float
    difference_interval: tuple[float, float]
    difference_sd: float
    saving: float | None
    saving_interval: tuple[float, float] | None
    hedges_g: float | None
    cliffs_delta: float
    p: float


def compare_paired(baseline: Floats, variant: Floats, resolution: float = 0.0) -> Paired:
    """A paired t-test of two or more rounds. `resolution` is the step in which the meter counts."""
    n, differences = len(baseline), variant - baseline
    mean, seen_sd = float(differences.mean()), float(differences.std(ddof=1))
    sd = max(seen_sd, least_sd(resolution))
    error, t = sd / math.sqrt(n), float(stats.t.ppf(1 - ALPHA / 2, n - 1))
    spread = math.sqrt((baseline.var(ddof=1) + variant.var(ddof=1)) / 2)
    above = float(stats.rankdata(np.r_[variant, baseline])[:n].sum()) - n * (n + 1) / 2
    return Paired(
        difference=mean,
        difference_interval=(mean - t * error, mean + t * error),
        difference_sd=sd,
        saving=-mean / float(baseline.mean()) if baseline.mean() > 0 else None,
        saving_interval=_fieller(baseline, -differences, sd, t),
        hedges_g=mean / spread * (1 - 3 / (8 * n - 9)) if spread > 1e-9 * abs(baseline.mean()) else None,
        cliffs_delta=2 * above / n**2 - 1,
        p=float(2 * stats.t.sf(abs(mean) / error, n - 1)) if error else float(mean == 0),
    )


def least_sd(resolution: float) -> float:
    """Four readings, each rounded to a step, make a difference. A few rounds can agree exactly by chance."""
    return resolution / math.sqrt(3)


def _fieller(baseline: Floats, saved: Floats, saved_sd: float, t: float) -> tuple[float, float] | None:
    """The interval of mean(saved) / mean(baseline), which leaves out zero exactly when the t-test does."""
    k = t**2 / len(baseline)
    a = float(baseline.mean() ** 2 - k * baseline.var(ddof=1))
    b = float(baseline.mean() * saved.mean() - k * np.cov(baseline, saved)[0, 1])
    c = float(saved.mean() ** 2 - k * saved_sd**2)
    if a <= 0:
        return None
    root = math.sqrt(max(0.0, b**2 - a * c))
    return (b - root) / a, (b + root) / a


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values that hold the chance of any false finding among them to the level at which they are read."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return [float(p) for p in adjusted]


def _power(effect: float, rounds: int, alpha: float) -> float:
    return float(stats.nct.sf(stats.t.isf(alpha / 2, rounds - 1), rounds - 1, effect * math.sqrt(rounds)))


def detectable(difference_sd: float, rounds: int, alpha: float) -> float:
    """The smallest true difference that so many rounds find with `POWER`."""
    most = 3 * (float(stats.t.isf(alpha / 2, rounds - 1)) + 2) / math.sqrt(rounds)
    return difference_sd * float(optimize.brentq(lambda effect: _power(effect, rounds, alpha) - POWER, 0, most))


def rounds_needed(difference: float, difference_sd: float, alpha: float) -> int | None:
    """The rounds that find a true `difference` with `POWER`; None if over `MOST_ROUNDS`."""
    if not difference_sd:
        return 2
    effect = min(abs(difference) / difference_sd, _LARGEST_EFFECT)
    # The normal approximation is too low, though never by much.
    least = max(2, math.floor(min(((stats.norm.isf(alpha / 2) + stats.norm.ppf(POWER)) / max(effect, 1e-9)) ** 2, 1e9)))
    if least > MOST_ROUNDS:
        return None
    return least + bisect_left(range(least, least + 32), True, key=lambda n: _power(effect, n, alpha) >= POWER)
