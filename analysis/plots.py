"""Figures of traces: cumulative curves, timelines by resource, and anchors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from tracemix.analysis.curves import Curve
from tracemix.analysis.fidelity import Comparison
from tracemix.analysis.lanes import Bars, Lanes, draw_lanes, lanes_in_use, side_lanes
from tracemix.analysis.measures import ANCHOR_REASONS, CURVE_KINDS, TITLES, curve_of, rows_of, spans
from tracemix.analysis.sides import Side, alike
from tracemix.analysis.style import COLOURS, DASHES, GREY, new_figure, say, shorten, styled, time_unit
from tracemix.traces.table import ANCHORS, Ints, Trace

MAX_TRACES = len(COLOURS)
_CURVES_HEIGHT_IN = 3.5
_BYTE_UNITS = ((1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1, "bytes"))
_CPU_UNITS = ((1e9, "CPU s"), (1e6, "CPU ms"), (1e3, "CPU µs"))

Curves = Mapping[str, Sequence[Curve | None]]


@styled
def comparison_curves(comparison: Comparison) -> Figure:
    figure = new_figure(_CURVES_HEIGHT_IN)
    _draw_curves(figure, comparison.sides, comparison.curves, _lettered(comparison))
    return figure


@styled
def comparison_timeline(comparison: Comparison) -> Figure:
    lanes = side_lanes(comparison.sides, COLOURS)
    figure = new_figure(_height(lanes, 0.3))
    draw_lanes(figure.subplots(), lanes, _end_s(comparison.sides))
    _legend(figure, _lettered(comparison))
    return figure


@styled
def overview(given: Sequence[Side]) -> Figure:
    """Timeline, anchors and cumulative curves. One trace is coloured by app, several by trace."""
    sides, notes = alike(given)
    names = [shorten(side.name) for side in sides]
    lanes, legend = _app_lanes(sides[0]) if len(sides) == 1 else (side_lanes(sides, COLOURS), names)
    anchors = _anchor_lanes(sides)
    lane_in = max(0.2, 0.12 * len(sides), 0.05 * len(legend))
    heights = [_height(lanes, lane_in) + _height(anchors, lane_in), _CURVES_HEIGHT_IN]
    figure = new_figure(sum(heights))
    top, bottom = figure.subfigures(2, 1, height_ratios=heights, squeeze=False).flat
    timeline, reasons = top.subplots(2, 1, height_ratios=[len(lanes), max(len(anchors), 1)])
    draw_lanes(timeline, lanes, _end_s(sides))
    draw_lanes(reasons, anchors, _end_s(sides))
    timeline.set(title="Resources in use" + (f": {names[0]}" if len(sides) == 1 else ""), xlabel="")
    reasons.set_title("Anchors, by why each was chosen")
    if not anchors:
        say(reasons, "none")
    if len(legend) > 1:
        _legend(top, legend)
    curves = {k: [None if s.lacks(k) else curve_of(s.trace, k).thinned() for s in sides] for k in CURVE_KINDS}
    _draw_curves(bottom, sides, curves, names)
    if notes:
        bottom.supxlabel("\n".join(notes), fontsize=7, color=GREY)
    return figure


def _lettered(comparison: Comparison) -> list[str]:
    return [f"{key}: {shorten(side.name)}" for key, side in zip("AB", comparison.sides, strict=True)]


def _end_s(sides: Sequence[Side]) -> float:
    return max(max(side.trace.meta.duration_ns for side in sides) / 1e9, 1e-3)


def _height(lanes: Lanes, lane_in: float) -> float:
    return 0.65 + lane_in * max(len(lanes), 1)


def _legend(figure: Figure | SubFigure, names: Sequence[str]) -> None:
    patches = [Patch(color=colour) for colour in COLOURS[: len(names)]]
    columns = max(1, 90 // (max(map(len, names)) + 6))
    figure.legend(patches, names, loc="outside upper center", ncols=columns)


def _app_lanes(side: Side) -> tuple[Lanes, list[str]]:
    """A stripe for each of the busiest apps, and one for the rest."""
    trace = side.trace
    apps, names = trace.codes("app"), trace.names("app")
    counts = np.bincount(apps, minlength=len(names))
    ranked = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    legend = [shorten(names[app], 28) or "whole phone" for app in ranked[: len(COLOURS)]]
    if len(ranked) > len(COLOURS):
        legend[-1] = f"{len(ranked) - len(COLOURS) + 1} other apps"
    stripe = np.zeros(len(names), np.int8)
    stripe[ranked] = np.arange(len(ranked)).clip(max=len(COLOURS) - 1)
    lanes = {}
    for title, kinds in lanes_in_use([side]).items():
        rows = rows_of(trace, *kinds)
        of_row = stripe[apps[rows]]
        stripes = [Bars(COLOURS[i], spans(trace, rows[of_row == i])) for i in np.unique(of_row)]
        reason = side.lacks(kinds[0])
        lanes[title] = stripes or ([Bars(GREY, reason)] if reason else [])
    return lanes, legend


def _anchor_lanes(sides: Sequence[Side]) -> Lanes:
    colours = COLOURS if len(sides) > 1 else ["black"]
    lanes = {}
    for anchor, reason in ANCHOR_REASONS.items():
        times = [_anchor_times(side.trace, anchor) for side in sides]
        if any(len(found) for found in times):
            title = f"{reason} ({', '.join(f'{len(found):,}' for found in times)})"
            lanes[title] = [Bars(colour, (found, found)) for colour, found in zip(colours, times, strict=False)]
    return lanes


def _anchor_times(trace: Trace, anchor: str) -> Ints:
    return trace.ints("t_ns")[np.flatnonzero(trace.codes("anchor") == ANCHORS.index(anchor))]


def _draw_curves(figure: Figure | SubFigure, sides: Sequence[Side], curves: Curves, names: Sequence[str]) -> None:
    *panels, spare = figure.subplots(2, 3).flat
    for axes, kind in zip(panels, CURVE_KINDS, strict=True):
        _draw_panel(axes, kind, sides, curves[kind])
    spare.set_axis_off()
    if len(sides) > 1:
        lines = [Line2D([], [], **_line(i, len(sides))) for i in range(len(sides))]
        labels = [name if len(name) < 28 else f"{name[:12]}…{name[-14:]}" for name in names]
        spare.legend(lines, labels, loc="center left").set_in_layout(False)


def _line(index: int, count: int) -> dict[str, Any]:
    """The first of several lines is wide and pale, so that it still shows under one that matches it."""
    beneath = {"linewidth": 2.6, "alpha": 0.45} if index == 0 and count > 1 else {}
    return {"color": COLOURS[index], "linestyle": DASHES[index % len(DASHES)], **beneath}


def _draw_panel(axes: Axes, kind: str, sides: Sequence[Side], curves: Sequence[Curve | None]) -> None:
    end_s = _end_s(sides)
    unit_s, time_label = time_unit(end_s)
    most = max((curve.total for curve in curves if curve), default=0)
    units = _CPU_UNITS if kind == "cpu" else _BYTE_UNITS
    size, unit = next((choice for choice in units if most >= choice[0]), units[-1])
    axes.set(title=TITLES[kind], xlabel=time_label, xlim=(0, end_s / unit_s), ylim=(0, 1.05 * most / size or 1))
    axes.locator_params(nbins=5)
    for index, (side, curve) in enumerate(zip(sides, curves, strict=True)):
        if curve and most:
            times = np.r_[0, curve.t_ns, max(side.trace.meta.duration_ns, curve.t_ns[-1])] / 1e9 / unit_s
            done = np.r_[0, curve.done, curve.total] / size
            axes.plot(times, done, clip_on=False, **_line(index, len(sides)))
    reasons = [side.lacks(kind) or (None if most else "none") for side in sides]
    named = [f"{shorten(side.name, 14)}: {why}" for side, why in zip(sides, reasons, strict=True) if why]
    if not most:
        axes.set_yticks([])
        say(axes, str(reasons[0]) if len(set(reasons)) == 1 else "\n".join(named))
        return
    axes.set_ylabel(unit)
    axes.grid(visible=True)
    axes.text(0.98, 0.04, "\n".join(named), transform=axes.transAxes, ha="right", color=GREY, fontsize=6.5)
