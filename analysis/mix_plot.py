"""Draws a cocktail's visits over time, and what its profile asked for against what was achieved."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from tracemix.analysis.style import COLOURS, GREY, new_figure, save_figure, shorten, styled, time_unit
from tracemix.traces.table import Trace

_PANELS = {"%": "Shares (%)", "s": "Mean lengths (s)", "/h": "Background (1/h)"}
_WORDS = {"screen_on": "screen on", "session": "screen session", "no_app": "no app"}
_MOST_BARS = 40


@styled
def draw_mix(cocktail: Trace, path: Path) -> None:
    figures = cocktail.meta.details["figures"]
    panels = {unit: own for unit in _PANELS if (own := [figure for figure in figures if figure["unit"] == unit])}
    bars = min(max(map(len, panels.values())), _MOST_BARS)
    heights = [0.6 + 0.2 * min(len(cocktail.names("app")), _MOST_BARS), 0.9 + 0.17 * bars]
    figure = new_figure(sum(heights), 7 + 2 * any(own["phase"] for own in figures))
    above, below = figure.subfigures(2, 1, height_ratios=heights, squeeze=False).flat
    _timeline(above.subplots(), cocktail)
    for axes, (unit, own) in zip(below.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
        _bars(axes, _PANELS[unit], own, bars)
    below.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    save_figure(figure, path)


def _timeline(axes: Axes, cocktail: Trace) -> None:
    seconds, label = time_unit(cocktail.meta.duration_ns / 1e9)
    unit_ns = seconds * 1e9
    marks = cocktail.where(cocktail.is_kind("screen", "foreground") | (cocktail.codes("anchor") > 0))
    t, dur, shown = marks.ints("t_ns") / unit_ns, marks.ints("dur_ns") / unit_ns, marks.is_kind("screen", "foreground")
    apps = cocktail.names("app")[:_MOST_BARS]
    for lane, app in enumerate(apps):
        own = marks.codes("app") == lane
        colour = COLOURS[(lane - 1) % len(COLOURS)] if app else GREY
        starts, ends = t[own & shown], (t + dur)[own & shown]
        behind = t >= np.r_[-1, ends][np.searchsorted(starts, t, side="right")]
        # Thinned to what a page can show.
        ticks = np.unique(np.round(t[own & behind] * unit_ns / cocktail.meta.duration_ns, 4))
        axes.vlines(ticks * cocktail.meta.duration_ns / unit_ns, lane - 0.18, lane + 0.18, colour, linewidth=0.5)
        spans = list(zip(starts, ends - starts, strict=True))
        axes.broken_barh(spans, (lane - 0.38, 0.76), color=colour, linewidth=0, zorder=3)
    axes.set_yticks(range(len(apps)), [shorten(app, 28) or "screen" for app in apps])
    axes.set(xlabel=label, xlim=(0, cocktail.meta.duration_ns / unit_ns), ylim=(len(apps) - 0.5, -0.5))
    axes.set_title("Visits (bars) and background sequences (ticks)")


def _bars(axes: Axes, title: str, figures: list[dict[str, Any]], room: int) -> None:
    if len(figures) > room:
        title, figures = f"{title}, first {room}", figures[:room]
    places = np.arange(len(figures))
    colours = [COLOURS[0] if figure["met"] else COLOURS[1] for figure in figures]
    axes.barh(places, [figure["achieved"] for figure in figures], 0.6, color=colours)
    axes.plot([], [], "s", color=COLOURS[0], label="achieved")
    axes.plot([], [], "s", color=COLOURS[1], label="achieved, but not as asked")
    axes.plot([figure["asked"] for figure in figures], places, "|", color="black", ms=9, mew=1.4, label="asked")
    names = [(figure["phase"], figure["app"] or _WORDS[figure["key"]]) for figure in figures]
    axes.set_yticks(places, [": ".join(shorten(part, 20) for part in name if part) for name in names])
    axes.set(title=title, xlim=(0, None), ylim=(room - 0.4, -0.6))
    axes.grid(axis="x")
