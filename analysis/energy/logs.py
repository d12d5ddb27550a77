"""Energy from a meter's log, alone or over a run."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from tracemix.analysis.energy.align import Alignment, align, can_show
from tracemix.analysis.energy.result import MAX_ERROR, Energy, NoFigure, Steps, Window, too_short
from tracemix.analysis.energy.runs import pulses_of
from tracemix.analysis.wording import format_seconds
from tracemix.traces.power import PowerSeries
from tracemix.traces.units import counted

_GAP_INTERVALS = 5
_SHORTEST_GAP_S = 0.1
_MOST_BRIDGED = 0.005  # of a window
_CLOCKS_AGREE_S = 2
_PLOT_STEPS = 1500
_OWN_CLOCK = Alignment("none", 0.0)
_PLAUSIBLE_W = (1e-3, 50)


def log_energy(
    series: PowerSeries,
    window: Window,
    clock: Alignment = _OWN_CLOCK,
    max_gap_s: float | None = None,
    plugged: bool = False,
) -> Energy:
    """The energy of `window`, which `clock` places in the log. `plugged` allows a charger."""
    start_s, end_s = clock.in_log(window.start_s), clock.in_log(window.end_s)
    _check_covers(series, start_s, end_s)
    if not plugged:
        _check_not_charging(series, start_s, end_s)
    notes = [*series.notes, *_gaps(series, start_s, end_s, max_gap_s)]
    joules = series.joules(start_s, end_s) / clock.rate
    if joules <= 0:
        raise NoFigure("The log shows no power drawn", "Check the meter's wiring and the column that was read.")
    resolution = f"a sample every {format_seconds(series.interval_s)}"
    if series.update_s > 2 * series.interval_s:
        resolution += f", with a new value every {format_seconds(series.update_s)}"
        if series.update_s > MAX_ERROR * window.seconds:
            notes.append(
                f"The gauge gave few new values: it suits {format_seconds(series.update_s / MAX_ERROR)} or more."
            )
    if not _PLAUSIBLE_W[0] <= joules / window.seconds <= _PLAUSIBLE_W[1]:
        notes.append("No phone draws this power: if the log is of one, check its units.")
    details = {"sample_interval_s": series.interval_s, "update_interval_s": series.update_s}
    return Energy(series.meter, resolution, window, joules, _steps(series, window, clock), details=details, notes=notes)


def run_log_energy(
    series: PowerSeries,
    summary: Mapping[str, Any],
    window: Window,
    offset_s: float | None = None,
    max_gap_s: float | None = None,
    plugged: bool = False,
) -> Energy:
    """The energy of a window of a run. `offset_s` is the log's time at time zero, where the user knows it."""
    if series.update_s > MAX_ERROR * window.seconds:
        cause = f"The meter gives a new value only every {format_seconds(series.update_s)}"
        raise too_short(cause, window, series.update_s / MAX_ERROR)
    clock = _place(series, summary) if offset_s is None else Alignment("given offset", offset_s)
    energy = log_energy(series, window, clock, max_gap_s, plugged)
    note = {
        "load pulses": f"Aligned by the load pulses, whose edges fit within {format_seconds(clock.error_s or 0)}; "
        f"the meter's clock drifted by {(clock.rate - 1) * 1e6:+,.0f} ppm.",
        "wall clock": "Aligned by time stamps alone, so any difference between the two clocks shifts the window.",
        "given offset": "Aligned by the given offset, with no correction for drift.",
    }[clock.method]
    if clock.method == "load pulses":
        first, *_, last = pulses_of(summary)
        shown = Window(
            min(first.start_s, window.start_s) - first.seconds / 2, max(last.end_s, window.end_s) + last.seconds / 2
        )
        energy = replace(energy, power=_steps(series, shown, clock))
    notes = [*energy.notes, note]
    by_clock = _offset_by_clock(series, summary)
    if by_clock is not None and abs(clock.offset_s - by_clock) > _CLOCKS_AGREE_S:
        apart = format_seconds(abs(clock.offset_s - by_clock))
        notes.append(
            f"The log's time stamps put the run {apart} elsewhere: a clock is off, or it is another run's log."
        )
    return replace(energy, details={**energy.details, "alignment": asdict(clock)}, notes=notes)


def _offset_by_clock(series: PowerSeries, summary: Mapping[str, Any]) -> float | None:
    zero = summary.get("time_zero_unix_s")
    return None if zero is None or series.unix_offset_s is None else float(zero - series.unix_offset_s)


def _place(series: PowerSeries, summary: Mapping[str, Any]) -> Alignment:
    by_clock = _offset_by_clock(series, summary)
    pulses = pulses_of(summary)
    if can_show(series, pulses):
        return align(series, pulses, by_clock)
    if by_clock is not None:
        return Alignment("wall clock", by_clock)
    by_hand = "ive the log's time at the run's time zero with --offset."
    if len(pulses) >= 2:
        raise NoFigure(
            "The meter is too slow to show the run's load pulses, so the log cannot be aligned", f"G{by_hand}"
        )
    raise NoFigure("The run has no load pulses by which to align the log", f"Replay with --pulse, or g{by_hand}")


def _steps(series: PowerSeries, window: Window, clock: Alignment) -> Steps:
    start_s = max(clock.in_log(window.start_s), float(series.t_s[0]))
    end_s = min(clock.in_log(window.end_s), float(series.t_s[-1]))
    edges = np.linspace(start_s, end_s, _PLOT_STEPS + 1)
    return Steps((edges - clock.offset_s) / clock.rate, series.means(edges))


def _check_covers(series: PowerSeries, start_s: float, end_s: float) -> None:
    first, last = float(series.t_s[0]), float(series.t_s[-1])
    slack = min(series.interval_s, (end_s - start_s) * 1e-3)
    if end_s <= first or start_s >= last:
        side, by = ("begins", first - end_s) if end_s <= first else ("ends", start_s - last)
        cause = f"it {side} {format_seconds(by)} {'after its end' if side == 'begins' else 'before its start'}"
        raise NoFigure(f"The log misses the whole run: {cause}", "Check that it is this run's log, and both clocks.")
    for missed, part in ((first - start_s, "first"), (end_s - last, "last")):
        if missed > slack:
            raise NoFigure(
                f"The log misses the {part} {format_seconds(missed)} of the time to be measured",
                "Log from before the start until after the end, or narrow the window with --start and --end.",
            )


def _check_not_charging(series: PowerSeries, start_s: float, end_s: float) -> None:
    # Means over about a second, since a meter's noise dips below zero while a phone sleeps.
    edges = np.linspace(start_s, end_s, int(np.clip((end_s - start_s) / max(1, series.interval_s), 1, 100_000)) + 1)
    watts = series.means(edges)
    times = edges[:-1][watts < 0] if -watts[watts < 0].sum() > 0.002 * np.abs(watts).sum() else edges[:0]
    cause = "its current changes direction"
    if series.plugged_s is not None:
        fed = series.plugged_s[(series.plugged_s >= start_s) & (series.plugged_s <= end_s)]
        if len(fed) * series.interval_s > min(1, 0.002 * (end_s - start_s)):
            times, cause = fed, "it shows a charger"
    if len(times):
        raise NoFigure(
            f"The phone was charging: at {times[0]:.1f} s of the log {cause}",
            "Measure unplugged. If the meter sees all of the phone's power anyway, pass --allow-plugged.",
        )


def _gaps(series: PowerSeries, start_s: float, end_s: float, max_gap_s: float | None) -> list[str]:
    """A note on the gaps that were bridged. Too much to bridge is refused, unless `max_gap_s` allows each gap."""
    t_s = series.t_s[series.around(start_s, end_s)]
    usual_s = max(_GAP_INTERVALS * series.interval_s, _SHORTEST_GAP_S)
    at = np.flatnonzero(np.diff(t_s) > usual_s)
    if not len(at):
        return []
    lengths = t_s[at + 1] - t_s[at]
    missing_s = float((t_s[at + 1].clip(max=end_s) - t_s[at].clip(min=start_s)).sum())
    found = (
        f"The log has {counted(len(at), 'gap')} of {format_seconds(missing_s)} in all; the longest is "
        f"{format_seconds(lengths.max())} at {t_s[at[lengths.argmax()]]:.3f} s"
    )
    if missing_s > _MOST_BRIDGED * (end_s - start_s) and lengths.max() > (max_gap_s or 0):
        remedy = "Measure again, or, if power was steady there, allow gaps up to some length with --max-gap."
        raise NoFigure(found, remedy)
    return [f"{found}. Power is taken to run straight across them."]
