"""An energy figure as a plot against the replayed actions, and as a page."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from tracemix.analysis.energy.result import Energy, Window
from tracemix.analysis.energy.words import component_table, headline, meter_table
from tracemix.analysis.lanes import draw_lanes, side_lanes
from tracemix.analysis.page import Block, Image, Notice, Section, write_page
from tracemix.analysis.sides import Side
from tracemix.analysis.style import COLOURS, GREY, new_figure, publish, shorten, styled, time_unit
from tracemix.traces.outputs import write_json
from tracemix.traces.run import REPORT


@styled
def power_figure(energy: Energy, side: Side | None, pulses: Sequence[Window]) -> Figure:
    lanes = side_lanes([side], COLOURS) if side else {}
    heights = [2.0, 0.2 * len(lanes)] if lanes else [2.0]
    figure = new_figure(sum(heights) + 0.7)
    axes = figure.subplots(len(heights), 1, sharex=True, height_ratios=heights, squeeze=False)[:, 0]
    edges_s, watts, window = energy.power.edges_s, energy.power.watts, energy.window
    start_s, end_s = float(edges_s[0]), float(edges_s[-1])
    unit_s, label = time_unit(end_s - start_s)
    power = axes[0]
    power.stairs(watts, edges_s / unit_s, baseline=None, color=COLOURS[1], linewidth=0.8)
    power.hlines(energy.mean_watts, window.start_s / unit_s, window.end_s / unit_s, "black", "--", lw=0.7, label="mean")
    for outside in ((start_s, window.start_s), (window.end_s, end_s)):
        if outside[1] - outside[0] > 0.002 * (end_s - start_s):
            power.axvspan(outside[0] / unit_s, outside[1] / unit_s, color="#EEEEEE", linewidth=0, zorder=0)
    for pulse in pulses:
        if start_s <= pulse.start_s and pulse.end_s <= end_s:
            middle = (pulse.start_s + pulse.end_s) / 2 / unit_s
            power.text(
                middle, 1, "pulse", transform=power.get_xaxis_transform(), ha="center", va="top", color=GREY, size=6
            )
    power.set_title(f"{headline(energy.as_json())}\n", linespacing=1.5)
    source = f"Meter: {shorten(energy.meter, 60)}. Resolution: {energy.resolution.split(':')[0]}."
    power.text(0, 1.03, source, transform=power.transAxes, color=GREY, size=7)
    power.set(ylabel="Estimated power (W)" if energy.estimate else "Power (W)", xlim=(start_s / unit_s, end_s / unit_s))
    power.set_ylim(min(0, float(watts.min())), float(watts.max()) * 1.12 or 1)
    power.grid(axis="y")
    if lanes:
        draw_lanes(axes[1], lanes, end_s, start_s)
    axes[-1].set_xlabel(label)
    return figure


def write_energy_report(result: Mapping[str, Any], figure: Figure, name: str, folder: Path) -> None:
    caption = "Power over time. The dashed line is its mean, and shaded time is not counted."
    introduction: list[Block] = [
        *([Notice("This is an estimate from a power profile, not a measurement.")] if result["estimate"] else []),
        *(Notice(text) for text in result["warnings"]),
        f"{headline(result)}.",
        f"Meter: {result['meter']}. Resolution: {result['resolution']}.",
        Image(publish(figure, folder, "power"), caption),
        *result["notes"],
    ]
    components, others = component_table(result), meter_table(result)
    apart = "Meters see different things, so their figures are never pooled."
    sections = [
        Section("", introduction),
        Section("By component", [components] if components.rows else []),
        Section("Other meters", [others, apart] if others.rows else []),
    ]
    write_json(folder / "energy.json", result)
    write_page(folder / REPORT, f"{'Estimated energy' if result['estimate'] else 'Energy'} of {name}", sections)
