"""An experiment's figure: for each measure its distributions, its course over the rounds, and the savings."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tracemix.analysis.experiment.measures import MEASURES
from tracemix.analysis.experiment.results import values_of
from tracemix.analysis.style import COLOURS, DASHES, GREY, new_figure, say, shorten, styled

Rows = Sequence[Mapping[str, Any]]
Series = Mapping[str, Mapping[int, float]]


@styled
def draw_results(variants: Sequence[str], runs: Rows, compared: Rows) -> Figure:
    """`runs` and `compared` are those of one device and workload."""
    names = list(dict.fromkeys(row["measure"] for row in compared))
    figure = new_figure(len(names) * (0.95 + 0.22 * len(variants)))
    for name, (spread, course, savings) in zip(names, figure.subplots(len(names), 3, squeeze=False), strict=True):
        series = {each: values_of([run for run in runs if run["variant"] == each], name) for each in variants}
        measure = MEASURES[name]
        spread.set_title(f"{measure.title[0].upper()}{measure.title[1:]}")
        spread.set_xlabel(measure.unit)
        course.set(xlabel="Round", ylabel=measure.unit)
        _spread(spread, series)
        _course(course, series)
        _savings(savings, variants, [row for row in compared if row["measure"] == name])
    return figure


def _colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def _spread(axes: Axes, series: Series) -> None:
    for index, by_round in enumerate(series.values()):
        if values := list(by_round.values()):
            line = {"color": GREY, "linewidth": 0.7}
            lines: dict[str, Any] = dict.fromkeys(("boxprops", "whiskerprops", "capprops", "medianprops"), line)
            axes.boxplot(values, positions=[index], widths=0.6, orientation="horizontal", showfliers=False, **lines)
            rows = index + np.linspace(-0.18, 0.18, len(values))
            axes.plot(values, rows, "o", color=_colour(index), markersize=3, alpha=0.8, markeredgewidth=0)
    axes.set_yticks(range(len(series)), [shorten(name, 22) for name in series])
    axes.set_ylim(len(series) - 0.5, -0.5)
    axes.xaxis.set_major_locator(MaxNLocator(4))


def _course(axes: Axes, series: Series) -> None:
    for index, by_round in enumerate(series.values()):
        dashes = DASHES[index % len(DASHES)]
        axes.plot(list(by_round), list(by_round.values()), dashes, marker=".", color=_colour(index), linewidth=0.8)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))


def _savings(axes: Axes, variants: Sequence[str], compared: Rows) -> None:
    shown = [row for row in compared if row["saving_interval"]]
    for row in shown:
        index = variants.index(row["variant"])
        colour = _colour(index)
        axes.plot(100 * np.array(row["saving_interval"]), [index, index], color=colour)
        axes.plot(
            100 * row["saving"], index, "o", color=colour, markerfacecolor=colour if row["different"] else "white"
        )
    if shown:
        axes.axvline(0, color=GREY, linewidth=0.7)
        axes.xaxis.set_major_locator(MaxNLocator(5))
    else:
        axes.set_xticks([])
        say(axes, "no interval")
    axes.set(xlabel="Saving (%)", ylim=(len(variants) - 0.5, -0.5), yticks=[])
    axes.spines["left"].set_visible(False)
