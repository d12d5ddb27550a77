"""Finds a run in a meter's log by the load pulses before and after it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tracemix.analysis.energy.result import NoFigure, Window
from tracemix.traces.power import Floats, PowerSeries

MAX_DRIFT = 1e-3  # ten times a cheap crystal's
_MISFIT_S = 0.03  # a phone's power takes a little while to follow its load
_ALIKE = 0.5  # the least height of one pulse, as a share of the other's
_STEPS = 20  # of the coarse search, in one pulse
_FLANK = 5  # steps on each side of a pulse that it must stand above
_CANDIDATES = 50
_RIVAL = 0.75  # a second match this strong makes the first a guess
_BY_HAND = "or give the log's time at the run's time zero with --offset"


@dataclass(frozen=True)
class Alignment:
    """A time in the run is `offset_s + rate * time` in the log."""

    method: str
    offset_s: float
    rate: float = 1.0
    error_s: float | None = None

    def in_log(self, run_s: float) -> float:
        return self.offset_s + self.rate * run_s


def can_show(series: PowerSeries, pulses: Sequence[Window]) -> bool:
    """Whether the meter is fast enough to show these pulses."""
    return len(pulses) >= 2 and series.update_s <= min(p.seconds for p in pulses) / 4


def align(series: PowerSeries, pulses: Sequence[Window], near_s: float | None = None) -> Alignment:
    """Match the first and last pulse. `near_s`, a rough offset, picks one of several runs."""
    first, last = pulses[0], pulses[-1]
    needed_s, span_s = last.end_s - first.start_s, float(series.t_s[-1] - series.t_s[0])
    if span_s < needed_s:
        raise NoFigure(
            f"The log misses part of the run: it lasts {span_s:.1f} s, and the run with its pulses {needed_s:.1f} s",
            "Start the meter before the replay and stop it afterwards.",
        )
    matches = _matches(series, first, last)
    if not matches:
        raise NoFigure(
            f"The log misses the run: it shows no two load pulses of {first.seconds:.1f} s that "
            f"start {last.start_s - first.start_s:.1f} s apart",
            f"Check that it is this run's log and that its time unit is right, {_BY_HAND}.",
        )
    if len(matches) > 1 and near_s is not None:
        matches = [m for m in matches if abs(m.offset_s - near_s) < needed_s / 2] or matches
    if len(matches) > 1:
        offsets = ", ".join(f"{offset:.3f}" for offset in sorted(m.offset_s for m in matches)[:6])
        raise NoFigure(
            f"The run's pulses fit the log in several places, with time zero at {offsets} s",
            f"Cut the log down to one run, {_BY_HAND}.",
        )
    return matches[0]


def _matches(series: PowerSeries, first: Window, last: Window) -> list[Alignment]:
    step_s = min(first.seconds, last.seconds) / _STEPS
    grid = np.arange(series.t_s[0], series.t_s[-1], step_s)
    heights_first = _heights(series, grid, first.seconds, step_s)
    heights_last = _heights(series, grid, last.seconds, step_s)
    apart = round((last.start_s - first.start_s) / step_s)
    slack = int(apart * MAX_DRIFT) + 2
    ahead = np.concatenate([heights_last[max(apart - slack, 0) :], np.zeros(apart + slack + 1)])
    reach = np.lib.stride_tricks.sliding_window_view(ahead, 2 * slack + 1)[: len(grid)]
    best_ahead = pd.Series(ahead).rolling(2 * slack + 1).max().to_numpy()[2 * slack :]
    scores = np.minimum(heights_first, best_ahead[: len(grid)])
    matches: list[Alignment] = []
    floor = 0.0
    for _ in range(_CANDIDATES):
        at = int(scores.argmax())
        if scores[at] <= floor:
            break
        partner = max(at + apart - slack, 0) + int(reach[at].argmax())
        edges = _edges(series, grid[at], first.seconds), _edges(series, grid[partner], last.seconds)
        if edges[0] and edges[1] and scores[at] >= _ALIKE * max(heights_first[at], reach[at].max()):
            match = _fit((first, last), (edges[0], edges[1]), series.update_s)
            if (match.error_s or 0) <= _MISFIT_S + series.update_s:
                matches.append(match)
                floor = max(floor, _RIVAL * scores[at])
        scores[max(at - _STEPS, 0) : at + _STEPS] = 0
    return matches


def _heights(series: PowerSeries, starts: Floats, length_s: float, step_s: float) -> Floats:
    """How far a pulse starting at each time would stand above the higher of its two sides."""
    flank_s = _FLANK * step_s
    offsets = (-flank_s, 0, length_s, length_s + flank_s)
    before, start, end, after = (series.joules_until(starts + offset) for offset in offsets)
    return (end - start) / length_s - np.maximum(start - before, after - end) / flank_s


def _edges(series: PowerSeries, start_s: float, length_s: float) -> Window | None:
    """The exact edges of a pulse near `start_s`, if a clear one of this length is there."""
    reach_s = length_s * _FLANK / _STEPS
    if start_s - reach_s / 2 < series.t_s[0] or start_s + length_s + reach_s / 2 > series.t_s[-1]:
        return None
    inside = series.means(start_s + length_s * np.linspace(0.1, 0.9, 9))
    high = float(np.median(inside))
    found = []
    for edge_s, outward in ((start_s, -1), (start_s + length_s, 1)):
        beside = np.sort(edge_s + outward * reach_s * np.array([0.25, 1.0]))
        low = float(series.means(beside.clip(series.t_s[0], series.t_s[-1]))[0])
        if high - low <= max(5 * float(np.diff(inside).std()) / np.sqrt(2), 0.1 * high):
            return None
        # The least-squares step is where the integral above the half-way level turns.
        times = np.linspace(edge_s - reach_s, edge_s + reach_s, 4001)
        times = times.clip(series.t_s[0], series.t_s[-1])
        above = series.joules_until(times) - (high + low) / 2 * (times - edge_s)
        found.append(float(times[(outward * above).argmax()]))
    pulse = Window(*found)
    return pulse if abs(pulse.seconds - length_s) <= 0.1 * length_s + series.update_s else None


def _fit(run: Sequence[Window], log: Sequence[Window], update_s: float) -> Alignment:
    run_edges = np.array([(p.start_s, p.end_s) for p in run]).ravel()
    log_edges = np.array([(p.start_s, p.end_s) for p in log]).ravel()
    rate, offset = np.polyfit(run_edges, log_edges, 1)
    if abs(rate - 1) > MAX_DRIFT:
        # Over a short run the edges' own error looks like more drift than a clock has.
        rate, offset = 1.0, (log_edges - run_edges).mean()
    misfit = float(np.abs(offset + rate * run_edges - log_edges).max())
    return Alignment("load pulses", float(offset), float(rate), max(misfit, update_s / 2))
