"""The sections of a page that show a comparison."""

from collections.abc import Callable
from pathlib import Path

from matplotlib.figure import Figure

from tracemix.analysis import fidelity_tables as tables
from tracemix.analysis.fidelity import Comparison
from tracemix.analysis.page import Block, Image, Notice, Section, write_page
from tracemix.analysis.plots import comparison_curves, comparison_timeline
from tracemix.analysis.sides import BASES
from tracemix.analysis.style import publish
from tracemix.analysis.wording import format_seconds
from tracemix.traces.outputs import write_json
from tracemix.traces.run import REPORT

FIGURES = "comparison.json"


def write_comparison(comparison: Comparison, folder: Path) -> None:
    """Write the page, its figures as PNG and PDF, and its numbers as JSON."""
    a, b = comparison.sides
    figures = comparison.figures
    introduction: list[Block] = [
        *(Notice(text) for text in figures["warnings"]),
        *(
            f"{key} is {side.name}: {BASES[side.basis]} ({format_seconds(side.trace.meta.duration_ns / 1e9)})."
            for key, side in zip("AB", comparison.sides, strict=True)
        ),
    ]
    differing: list[Block] = [tables.difference_table(figures)] if figures["differences"] else []
    if not differing and a.summary and b.summary:
        differing = ["The two runs had the same workload, settings and device."]
    sections = [
        Section("", introduction),
        Section("Workloads and conditions", differing),
        *fidelity_sections(comparison, lambda figure, name: publish(figure, folder, name)),
    ]
    write_json(folder / FIGURES, figures)
    write_page(folder / REPORT, f"{a.name} against {b.name}", sections)


def fidelity_sections(comparison: Comparison, keep: Callable[[Figure, str], str]) -> list[Section]:
    """`keep` takes a figure and its name, and gives its address in the page."""
    figures = comparison.figures
    shift = format_seconds(figures["allowed_shift_s"])
    states, counts = tables.state_table(figures), tables.count_table(figures)
    curves = Image(keep(comparison_curves(comparison), "cumulative"), "The work done so far, over time.")
    timeline = Image(keep(comparison_timeline(comparison), "timeline"), "When each resource and state was in use.")
    method = (
        "Errors and gaps are shares of A's total. The largest gap is the greatest vertical distance between the two "
        f"curves; the next column lets either be up to {shift} early or late. The time shift is the median of how "
        "much later B reaches each share of its own total than A, and 95% of those shifts are within the last column."
    )
    overlap = "Overlap is the time that both spend in a state, as a share of the time that either does."
    in_states: list[Block] = [states, overlap] if states.rows else []
    return [
        Section("Work done", [tables.curve_table(figures), *figures["notes"], curves, method]),
        Section("Network bursts and radio", [tables.network_table(figures), f"{comparison.method.radio}."]),
        Section("States", [timeline, *in_states, tables.unused(figures["states"])]),
        Section("Other actions", [*([counts] if counts.rows else []), tables.unused(figures["counts"])]),
    ]
