"""Energy from a phone's fuel gauge: differences of its charge counter, which also counts while the phone sleeps."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tracemix.analysis.energy.result import MAX_ERROR, Energy, NoFigure, Steps, Window, too_short
from tracemix.analysis.wording import format_seconds
from tracemix.traces.power import Floats

METER = "the phone's fuel gauge (charge counter)"
_OTHER_METER = "Use an outside meter (--log) or an estimate (--power-profile)."
_CAPACITY_AH = (0.2, 30)  # a watch to a large tablet
_UNITS = {"µAh": 1e-6, "mAh": 1e-3, "nAh": 1e-9}
# Where readings are too sparse to show the gauge's step, the coarsest usual one is assumed.
_ASSUMED_STEPS = 1000
_ASSUMED_UPDATE_S = 30

Readings = Sequence[Mapping[str, Any]]


def gauge_energy(readings: Readings, window: Window) -> Energy:
    """`readings` have `t_ns`, and as the phone gave them `charge_counter`, `voltage_mv` and `level_percent`."""
    readings = [r for r in readings if r.get("charge_counter") and r.get("voltage_mv") and r.get("level_percent")]
    if len({reading["t_ns"] for reading in readings}) < 2:
        raise NoFigure("There are no readings of a battery's charge counter", _OTHER_METER)
    keys = ("t_ns", "charge_counter", "voltage_mv", "level_percent")
    t_ns, counter, volts, level = (np.array([reading[key] for reading in readings], float) for key in keys)
    t_s, counter, volts = t_ns / 1e9, np.abs(counter), _in_volts(volts)
    _check_edges(t_s, window)
    capacity = float(np.median(counter / level)) * 100
    unit = _unit(capacity)
    per_count = _UNITS[unit] * 3600 * volts
    drops = -np.diff(counter)
    used = np.append(0, np.cumsum(drops * (per_count[1:] + per_count[:-1]) / 2))
    joules = float(np.diff(np.interp([window.start_s, window.end_s], t_s, used))[0])
    step, seen = _step(t_s, counter, level, capacity)
    if -drops[drops < 0].sum() > max(step, MAX_ERROR * drops.sum()) or joules < 0:
        raise NoFigure(
            "The charge counter rose, so the phone was charging or its gauge reset", "Measure again, unplugged."
        )
    step_joules = step * float(per_count.mean())
    resolution = f"steps of {step_joules:.3g} J" + ("" if seen else " (assumed: the readings do not show them)")
    if joules < step_joules / MAX_ERROR:
        # A count of a few steps may be one too many, so the length is worked out from one fewer.
        counted = (joules - step_joules) / window.seconds if joules > 1.5 * step_joules else 0
        watts = counted or _watts_by_current(readings, float(volts.mean()))
        needed_s = step_joules / MAX_ERROR / (watts or max(joules, step_joules) / window.seconds)
        raise too_short(
            f"The fuel gauge counts in {resolution}", window, max(needed_s, window.seconds * 1.05), not watts
        )
    moved = np.unique(np.r_[0, np.flatnonzero(drops) + 1, len(t_s) - 1])
    power = Steps(t_s[moved], np.diff(used[moved]) / np.diff(t_s[moved]))
    notes = [] if unit == "µAh" else [f"This phone's charge counter is in {unit}, not µAh."]
    return Energy(METER, resolution, window, joules, power, step_joules, details={"readings": len(t_s)}, notes=notes)


def _in_volts(nominal_mv: Floats) -> Floats:
    for scale in (1e-3, 1e-6):
        if 2.5 <= np.median(nominal_mv) * scale <= 20:
            return nominal_mv * scale
    raise NoFigure(f"The phone gives its voltage as {np.median(nominal_mv):g}, which is too coarse", _OTHER_METER)


def _unit(capacity: float) -> str:
    for unit, ah in _UNITS.items():
        if _CAPACITY_AH[0] <= capacity * ah <= _CAPACITY_AH[1]:
            return unit
    raise NoFigure(f"The charge counter's unit is ambiguous: a full battery would read {capacity:,.0f}", _OTHER_METER)


def _check_edges(t_s: Floats, window: Window) -> None:
    for edge_s in (window.start_s, window.end_s):
        distance_s = float(np.abs(t_s - edge_s).min())
        if distance_s > max(1, 0.02 * window.seconds):
            raise NoFigure(
                f"The gauge's nearest reading to {edge_s:.1f} s is {format_seconds(distance_s)} away",
                "Measure the whole run: the gauge is read only while the phone is awake.",
            )


def _step(t_s: Floats, counter: Floats, level: Floats, capacity: float) -> tuple[float, bool]:
    """The least change that the counter shows, and whether the readings bear it out."""
    changes = np.abs(np.diff(counter))
    assumed = max(capacity / _ASSUMED_STEPS, changes.sum() / (t_s[-1] - t_s[0]) * _ASSUMED_UPDATE_S)
    if np.allclose(counter / level * 100, capacity, rtol=1e-5) and np.ptp(level):
        assumed = capacity / 100  # this counter is only the battery's percentage
    if not changes.any():
        return assumed, False
    least = float(changes[changes > 0].min())
    assumed = max(assumed, float(np.gcd.reduce(counter.astype(np.int64))))
    # Only close readings show a step: a change across a long sleep may be any number of them.
    close = changes[np.diff(t_s) <= 2 * _ASSUMED_UPDATE_S]
    return (least, True) if (close.any() and not close.all()) or least <= assumed else (assumed, False)


def _watts_by_current(readings: Readings, volts: float) -> float:
    """A rough power, only for saying how long a run must be. Makers differ in the current's sign and unit."""
    currents = [abs(reading["current_now"]) for reading in readings if reading.get("current_now")]
    current = float(np.median(currents)) if currents else 0
    return current * (1e-6 if current >= 5000 else 1e-3) * volts
