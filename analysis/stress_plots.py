"""The figures of a stress run, drawn from its periods.csv and its trials."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from tracemix.analysis.style import COLOURS, GREY, new_figure, say, styled, time_unit

_MOST_STEPS = 2000
_BLUE, _RED, _GREEN = COLOURS[:3]
_RATES = ("target", "sent", "ok", "failed")


def _steps(periods: pd.DataFrame) -> pd.DataFrame:
    """Rates a second, in few enough steps to draw. Where periods are joined, the worst of their delays stays."""
    groups = periods.groupby(np.arange(len(periods)) // max(1, -(-len(periods) // _MOST_STEPS)))
    steps = groups.max()
    steps["t_s"], steps["dur_s"], steps["ok_min_ms"] = (
        groups["t_s"].min(),
        groups["dur_s"].sum(),
        groups["ok_min_ms"].min(),
    )
    for name in _RATES:
        steps[name] = groups[name].sum(min_count=1) / steps["dur_s"]
    return steps


class _Panels:
    """Panels above each other on one time axis."""

    def __init__(self, periods: pd.DataFrame, heights: list[float]) -> None:
        self.steps = _steps(periods)
        end_s = float(self.steps["t_s"].iloc[-1] + self.steps["dur_s"].iloc[-1])
        self.unit_s, label = time_unit(end_s)
        self._edges = np.repeat(np.append(self.steps["t_s"], end_s), 2)[1:-1] / self.unit_s
        self.figure = new_figure(sum(heights) + 0.4)
        grid = self.figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)
        self.axes: list[Axes] = list(grid[:, 0])
        self.axes[-1].set(xlabel=label, xlim=(0, end_s / self.unit_s))

    def draw(self, axes: Axes, title: str, lines: list[tuple[str, str, str, str]], *, log: bool = False) -> None:
        """Each line is (column, label, colour, dash). One without a value is left out."""
        axes.set_title(title)
        drawn = [line for line in lines if self.steps[line[0]].notna().any()]
        for column, label, colour, dash in drawn:
            axes.plot(self._edges, np.repeat(self.steps[column].to_numpy(float), 2), dash, color=colour, label=label)
        if not drawn:
            axes.set_yticks([])
            say(axes, "not measured")
            return
        axes.grid(axis="y")
        if log:
            _log_scale(axes)
        else:
            axes.set_ylim(0, 1.08 * max(1, *(self.steps[line[0]].max() for line in drawn)))
        if len(lines) > 1:
            axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=len(drawn), borderaxespad=0, borderpad=0.2)


def _log_scale(axes: Axes) -> None:
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    axes.set_ylim(min(low, high / 3), max(high, low * 3))
    axes.yaxis.set_major_locator(LogLocator(subs=(1,) if high > 300 * low else (1, 2, 5)))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())


@styled
def load_figure(periods: pd.DataFrame) -> Figure:
    """Rates, delays and, if there were any, the delays of failures."""
    failures = bool(periods["failed"].any())
    panels = _Panels(periods, [1.6, 1.6, 1.1] if failures else [1.6, 1.6])
    rates = [("sent", "sent", _GREEN, "-"), ("ok", "ok", _BLUE, "-"), ("target", "target", "black", ":")]
    panels.draw(panels.axes[0], "Sequences a second", rates + [("failed", "failed", _RED, "-")] * failures)
    styles = (("min", GREY, ":"), ("mean", _BLUE, "-"), ("p99", _RED, "-"), ("max", GREY, "--"))
    for axes, (prefix, name) in zip(panels.axes[1:], (("ok", "successes"), ("failed", "failures")), strict=False):
        lines = [(f"{prefix}_{figure}_ms", figure, colour, dash) for figure, colour, dash in styles]
        panels.draw(axes, f"Delay of {name} (ms)", lines, log=True)
    return panels.figure


@styled
def engine_figure(periods: pd.DataFrame) -> Figure:
    panels = _Panels(periods, [1.1, 1.1, 1.1])
    outstanding = [
        ("in_flight", "in flight", _BLUE, "-"),
        ("waiting", "waiting", _RED, "-"),
        ("users", "users", "k", ":"),
    ]
    panels.draw(panels.axes[0], "Sequences outstanding at the period's end", outstanding)
    panels.draw(panels.axes[1], "Engine CPU (% of a core)", [("cpu_percent", "", _BLUE, "-")])
    panels.draw(panels.axes[2], "Engine memory (MB)", [("memory_mb", "", _BLUE, "-")])
    return panels.figure


@styled
def limit_figure(limit: Mapping[str, Any]) -> Figure:
    """Each trial's delay against its rate."""
    figure = new_figure(2.4)
    axes = figure.subplots()
    trials = pd.DataFrame(limit["trials"]).astype({"p99_ms": float})
    for kept, label, colour, marker in ((True, "kept the bar", _BLUE, "o"), (False, "missed it", _RED, "x")):
        chosen = trials[trials["kept"] == kept]
        axes.plot(chosen["rate"], chosen["p99_ms"], marker, color=colour, label=label, markersize=4)
    axes.axhline(limit["p99_ms"], color=GREY, linestyle="--", label="bar")
    if limit["rate"]:
        axes.axvline(limit["rate"], color="black", linestyle=":", label="limit")
    axes.set(title="p99 delay (ms)", xlabel="Sequences a second", xlim=(0, 1.05 * trials["rate"].max()))
    _log_scale(axes)
    axes.grid(axis="y")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, borderaxespad=0, borderpad=0.2)
    return figure
