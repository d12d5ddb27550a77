"""How closely one trace follows another. A figure that cannot be given is None, beside a status that says why."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tracemix.analysis.conditions import differences, run_warnings
from tracemix.analysis.curves import Curve, largest_gap, time_shifts_ns
from tracemix.analysis.measures import (
    CURVE_KINDS,
    NOT_EXERCISED,
    NOT_MEASURABLE,
    TITLES,
    curve_of,
    rows_of,
    sample_interval_ns,
    spans,
)
from tracemix.analysis.radio import TailModel, radio_figures
from tracemix.analysis.sides import Side, alike
from tracemix.analysis.wording import format_seconds
from tracemix.traces.table import KINDS, NET_KINDS, STATE_KINDS
from tracemix.traces.totals import covered_ns, union
from tracemix.traces.units import MILLISECOND, SECOND

COMPARED = "compared"
Figures = dict[str, Any]

_SAME_SPEED = 0.02
_COUNTED_KINDS = tuple(kind for kind in KINDS if kind not in (*CURVE_KINDS, *STATE_KINDS))


@dataclass(frozen=True)
class Method:
    shift_ns: int = 50 * MILLISECOND
    radio: TailModel = field(default_factory=TailModel)


@dataclass(frozen=True)
class Comparison:
    """`figures` is ready for JSON. `curves` holds each side's curve for a plot, where it has one."""

    sides: list[Side]
    method: Method
    figures: Figures
    curves: dict[str, list[Curve | None]]


def compare_sides(a: Side, b: Side, method: Method) -> Comparison:
    sides, notes = alike([a, b])
    totals: dict[str, Figures] = {}
    curves: dict[str, list[Curve | None]] = {}
    for kind in CURVE_KINDS:
        totals[kind], curves[kind] = _compare_curves(sides, kind, method.shift_ns)
    figures = {
        **{
            key: {"name": side.name, "basis": side.basis, "duration_s": side.trace.meta.duration_ns / SECOND}
            for key, side in zip("ab", sides, strict=True)
        },
        "allowed_shift_s": method.shift_ns / SECOND,
        "curves": totals,
        "network": _compare_radio(sides, method.radio),
        "states": {kind: _compare_states(sides, kind) for kind in STATE_KINDS},
        "counts": {kind: _compare_counts(sides, kind) for kind in _COUNTED_KINDS},
        "differences": differences(a, b),
        "warnings": [text for side in sides for text in run_warnings(side.name, side.summary or {})],
        "notes": [*notes, *_sampling_notes(sides), *_speed_notes(a, b)],
    }
    return Comparison(sides, method, figures, curves)


def _pair(values: list[Any], reasons: list[str | None]) -> Figures:
    """Two values with the error of the second. A side's reason stands in place of its value."""
    a, b = values
    status = NOT_EXERCISED if NOT_EXERCISED in reasons else next(filter(None, reasons), COMPARED)
    error = (b - a) / a if status == COMPARED and a else None
    return {"status": status, "a": a, "b": b, "a_missing": reasons[0], "b_missing": reasons[1], "total_error": error}


def _compare_curves(sides: list[Side], kind: str, shift_ns: int) -> tuple[Figures, list[Curve | None]]:
    reasons = [side.lacks(kind) for side in sides]
    a, b = (None if reason else curve_of(side.trace, kind) for side, reason in zip(sides, reasons, strict=True))
    figures = _pair([round(curve.total) if curve else None for curve in (a, b)], reasons)
    figures |= dict.fromkeys(("largest_gap", "largest_gap_shifted", "time_shift_s", "time_shift_p95_s"))
    figures["unit"] = "ns" if kind == "cpu" else "bytes"
    if a and b and a.total:
        intervals = [sample_interval_ns(side.trace, kind) for side in sides]
        coarser = (a, b)[int(np.argmax(intervals))] if any(intervals) else None
        figures["largest_gap"] = _share(largest_gap(a, b, 0, coarser), a.total)
        figures["largest_gap_shifted"] = _share(largest_gap(a, b, shift_ns, coarser), a.total)
        if b.total:
            shifts = time_shifts_ns(a, b)
            for name, ns in (("time_shift_s", np.median(shifts)), ("time_shift_p95_s", np.quantile(abs(shifts), 0.95))):
                figures[name] = round(float(ns)) / SECOND if abs(ns) >= max(intervals) else None
    return figures, [curve.thinned() if curve else None for curve in (a, b)]


def _share(part: float, whole: float) -> float:
    return round(part / whole, 9)  # further digits are the rounding of running sums


def _compare_radio(sides: list[Side], model: TailModel) -> Figures:
    kinds = tuple(kind for kind in NET_KINDS if not any(side.lacks(kind) for side in sides))
    lacking = [side.lacks("net_send") or side.lacks("net_recv") for side in sides]
    found = [
        {} if reason else radio_figures(side.trace, (*kinds, "net_send", "net_recv"), model)
        for side, reason in zip(sides, lacking, strict=True)
    ]
    figures: Figures = {"tail_s": model.tail_ns / SECOND, "burst_gap_s": model.burst_gap_ns / SECOND}
    for name in ("bursts", "radio_wakeups", "radio_on_s"):
        values = [side.get(name) for side in found]
        reasons = [why or (NOT_MEASURABLE if v is None else None) for v, why in zip(values, lacking, strict=True)]
        figures[name] = _pair(values, reasons)
    return figures


def _compare_states(sides: list[Side], kind: str) -> Figures:
    """Seconds in the state, and the share of the time in it on either side that is on both."""
    reasons = [side.lacks(kind) for side in sides]
    held = [union(*spans(side.trace, rows_of(side.trace, kind))) for side in sides]
    ns = [covered_ns(*intervals) for intervals in held]
    figures = _pair([None if why else n / SECOND for n, why in zip(ns, reasons, strict=True)], reasons)
    either = covered_ns(np.append(held[0][0], held[1][0]), np.append(held[0][1], held[1][1]))
    return figures | {"overlap": (sum(ns) - either) / either if either and not any(reasons) else None}


def _compare_counts(sides: list[Side], kind: str) -> Figures:
    # The rows of a sampled source count samples, not events.
    reasons = [
        side.lacks(kind) or (NOT_MEASURABLE if side.trace.meta.sources[kind].quality == "sampled" else None)
        for side in sides
    ]
    return _pair([None if why else len(rows_of(s.trace, kind)) for s, why in zip(sides, reasons, strict=True)], reasons)


def _speed_notes(a: Side, b: Side) -> list[str]:
    speeds_a, speeds_b = a.trace.meta.cpu_speed, b.trace.meta.cpu_speed
    ratios = [speeds_b[runtime] / speed for runtime, speed in speeds_a.items() if speed and runtime in speeds_b]
    if a.lacks("cpu") or b.lacks("cpu") or not ratios or abs(ratios[0] - 1) < _SAME_SPEED:
        return []
    return [f"B's CPU reference speed is {ratios[0]:.2f} times A's, so equal CPU time is not equal work."]


def _sampling_notes(sides: list[Side]) -> list[str]:
    notes = []
    for side in sides:
        sampled = [kind for kind in CURVE_KINDS if sample_interval_ns(side.trace, kind)]
        if sampled:
            interval = format_seconds(sample_interval_ns(side.trace, *sampled) / SECOND)
            notes.append(
                f"{side.name} holds samples of up to {interval} ({', '.join(TITLES[kind] for kind in sampled)}): "
                "gaps are measured where samples begin and end, and a shorter time shift is not measurable."
            )
    return notes
