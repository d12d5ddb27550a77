"""Timelines: a lane for each resource, with a bar wherever it is in use."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from tracemix.analysis.measures import TITLES, rows_of, spans
from tracemix.analysis.sides import Side
from tracemix.analysis.style import GREY, time_unit
from tracemix.traces.table import MARK_KINDS, STATE_KINDS, Ints
from tracemix.traces.totals import union

WORK_LANES = {
    "CPU": ("cpu",),
    "File reads": ("file_read",),
    "File writes": ("file_write", "file_sync"),
    "Sending": ("net_send", "net_connect"),
    "Receiving": ("net_recv",),
}
_THINNEST = 1 / 800  # of the axis, so that an instant still shows


@dataclass(frozen=True)
class Bars:
    """One stripe of a lane: intervals in nanoseconds, or the reason for having none."""

    colour: str
    spans: tuple[Ints, Ints] | str


Lanes = dict[str, list[Bars]]


def lanes_in_use(sides: Sequence[Side]) -> dict[str, tuple[str, ...]]:
    """The lanes of work, then those of every state and mark that a side has."""
    others = [kind for kind in (*STATE_KINDS, *MARK_KINDS) if any(len(rows_of(s.trace, kind)) for s in sides)]
    return {**WORK_LANES, **{TITLES[kind]: (kind,) for kind in others}}


def side_lanes(sides: Sequence[Side], colours: Sequence[str]) -> Lanes:
    """A stripe for each side in every lane, of the kinds that all sides with a stripe recorded."""
    lanes = {}
    for title, kinds in lanes_in_use(sides).items():
        shared = [kind for kind in kinds if not any(s.lacks(kind) and not s.lacks(kinds[0]) for s in sides)]
        lanes[title] = [
            Bars(colour, side.lacks(kinds[0]) or union(*spans(side.trace, rows_of(side.trace, *shared))))
            for side, colour in zip(sides, colours, strict=False)
        ]
    return lanes


def draw_lanes(axes: Axes, lanes: Lanes, end_s: float, start_s: float = 0) -> None:
    unit_s, label = time_unit(end_s - start_s)
    thinnest_ns = max(int((end_s - start_s) * 1e9 * _THINNEST), 1)
    for lane, stripes in enumerate(lanes.values()):
        height = 0.76 / max(len(stripes), 1)
        reasons = {stripe.spans if isinstance(stripe.spans, str) else None for stripe in stripes}
        if len(reasons) == 1 and (reason := reasons.pop()):
            _write_reason(axes, lane, reason, GREY)
            continue
        for index, stripe in enumerate(stripes):
            top = lane - 0.38 + index * height
            if isinstance(stripe.spans, str):
                _write_reason(axes, top + height / 2, stripe.spans, stripe.colour)
                continue
            starts, ends = stripe.spans
            starts, ends = union(starts, np.maximum(ends, starts + thinnest_ns))
            bars = np.column_stack([starts, ends - starts]) / 1e9 / unit_s
            axes.broken_barh(bars.tolist(), (top, height), facecolors=stripe.colour, linewidth=0)
    axes.set_yticks(range(len(lanes)), list(lanes))
    axes.tick_params(axis="y", length=0)
    axes.hlines(np.arange(1, len(lanes)) - 0.5, 0, 1, "#E4E4E4", lw=0.5, transform=axes.get_yaxis_transform())
    margin = (end_s - start_s) * 0.005
    axes.set_xlim((start_s - margin) / unit_s, (end_s + margin) / unit_s)
    axes.set(ylim=(max(len(lanes), 1) - 0.5, -0.5), xlabel=label)
    axes.spines["left"].set_visible(False)


def _write_reason(axes: Axes, y: float, reason: str, colour: str) -> None:
    place = axes.get_yaxis_transform()
    axes.text(0.005, y, reason, transform=place, va="center", color=colour, fontsize=6.5, style="italic")
