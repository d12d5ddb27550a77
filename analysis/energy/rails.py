"""Energy from a phone's power rails, which are counters of joules."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tracemix.analysis.energy.result import MAX_ERROR, Energy, NoFigure, Steps, Window, too_short
from tracemix.analysis.wording import format_seconds
from tracemix.traces.units import counted

METER = "the phone's power rails"
_COVERAGE = "Rails cover only the parts of the phone that they monitor, so this is less than the battery gave."
_NOISE_JOULES = 10  # Android lowers each reading that it gives an app by up to this, at random


def traced_rails_energy(rails: pd.DataFrame) -> Energy:
    """The energy between each rail's first and last reading. Columns: rail, t_ns and cumulative joules."""
    rails = rails.sort_values("t_ns", kind="stable")
    series = {
        str(name): ((rows["t_ns"].to_numpy() - rails["t_ns"].iloc[0]) / 1e9, rows["joules"].to_numpy())
        for name, rows in rails.groupby("rail", observed=True)
        if rows["t_ns"].nunique() > 1
    }
    if not series:
        raise NoFigure("No power rail was read twice", "Record for longer, with the android.power data source.")
    _check_rising({name: float(np.diff(joules).min()) for name, (_, joules) in series.items()})
    parts = {name: float(joules[-1] - joules[0]) for name, (_, joules) in series.items()}
    window = Window(0.0, float(np.median([t_s[-1] - t_s[0] for t_s, _ in series.values()])))
    times = max((np.unique(t_s) for t_s, _ in series.values()), key=len)
    edges = times[np.unique(np.linspace(0, len(times) - 1, 1500).astype(int))]
    total = np.sum([np.interp(edges, t_s, joules) for t_s, joules in series.values()], axis=0)
    resolution = f"{counted(len(parts), 'rail')}, read every {format_seconds(float(np.median(np.diff(times))))}"
    power = Steps(edges, np.diff(total) / np.diff(edges))
    return Energy(METER, resolution, window, sum(parts.values()), power, components=parts, notes=[_COVERAGE])


def run_rails_energy(readings: Sequence[Mapping[str, Any]], window: Window) -> Energy:
    """The energy between the rail readings that the app took at a run's start and end."""
    # A modelled consumer overlaps the real rails, and would count their energy twice.
    taken = [{rail["name"]: rail for rail in reading.get("rails") or () if rail["measured"]} for reading in readings]
    taken = [rails for rails in taken if rails]
    pairs = {name: (taken[0][name], taken[-1][name]) for name in taken[0] if name in taken[-1]} if taken[1:] else {}
    pairs = {name: pair for name, pair in pairs.items() if min(rail["energy_uj"] for rail in pair) >= 0}
    if not pairs:
        raise NoFigure("There are no readings of power rails", "They need Android 15 and a phone that has them.")
    parts = {name: (last["energy_uj"] - first["energy_uj"]) / 1e6 for name, (first, last) in pairs.items()}
    _check_rising({name: joules + _NOISE_JOULES for name, joules in parts.items()})
    joules = sum(parts.values())
    start_s, end_s = (float(np.median([pair[i]["t_ns"] for pair in pairs.values()])) / 1e9 for i in (0, 1))
    stale_s = abs(start_s - window.start_s) + abs(end_s - window.end_s)
    # 95% of the sum of two uniform errors for each rail.
    noise = 1.96 * _NOISE_JOULES * math.sqrt(2 * len(parts) / 12)
    watts = max(joules, 0) / (end_s - start_s) if end_s > start_s else 0
    error = noise + stale_s * watts
    resolution = (
        f"±{error:.3g} J: Android blurs each of the {len(parts)} rails by up to {_NOISE_JOULES} J, "
        f"and their readings are {format_seconds(stale_s)} from the start and end"
    )
    if error > MAX_ERROR * joules:
        clear = joules > noise and watts > 0
        needed_s = (stale_s + (noise / watts if clear else window.seconds)) / MAX_ERROR
        raise too_short(f"The power rails resolve {resolution}", window, needed_s, not clear)
    power = Steps(np.array([window.start_s, window.end_s]), np.array([joules / window.seconds]))
    return Energy(METER, resolution, window, joules, power, error, components=parts, notes=[_COVERAGE])


def _check_rising(least_changes: Mapping[str, float]) -> None:
    for name, change in least_changes.items():
        if change < 0:
            raise NoFigure(f"The counter of the rail {name} ran backwards, so it was reset", "Measure again.")
