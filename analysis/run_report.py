"""The page that every replay leaves in its folder."""

from collections.abc import Mapping
from typing import Any

from tracemix.analysis.conditions import changes_to_workload, conditions, flatten
from tracemix.analysis.fidelity import Figures, Method, compare_sides
from tracemix.analysis.fidelity_report import fidelity_sections
from tracemix.analysis.measures import TITLES
from tracemix.analysis.page import Block, Notice, Section, write_page
from tracemix.analysis.sides import BASES, Side, side_of_run
from tracemix.analysis.style import embed
from tracemix.analysis.text import Table
from tracemix.analysis.wording import format_seconds, plain
from tracemix.traces.run import REPORT, Run
from tracemix.traces.table import Trace

_LATENESS = {"lateness": "All actions", "anchor_lateness": "Anchors"}
_PERCENTILES = ("p50_ms", "p99_ms", "max_ms")


def write_run_report(run: Run, workload: Trace) -> Figures:
    """Write report.html, which compares the run with its workload as planned, and return the fidelity figures."""
    summary = run.summary
    replay = side_of_run(run, "Replay")
    comparison = compare_sides(Side("Workload", workload), replay, Method())
    changes = changes_to_workload(summary)
    planned = f"the workload as planned, after {' and '.join(changes)}" if changes else "the workload"
    introduction: list[Block] = [Notice(text) for text in comparison.figures["warnings"]]
    if skipped := [TITLES.get(kind, kind) for kind in summary.get("not_exercised", ())]:
        introduction.append(Notice(f"Not exercised on this device: {', '.join(skipped)}."))
    introduction += [f"A is {planned}. B is {BASES[replay.basis]}.", *summary.get("notes", ())]
    costs = {key: summary[key] for key in ("engine", "network") if summary.get(key)}
    failures = summary.get("failures") or {}
    sections = [
        Section("", introduction),
        Section("Failures", listing(failures) if failures.get("count") else []),
        *fidelity_sections(comparison, lambda figure, _: embed(figure)),
        Section("Lateness", _lateness(summary)),
        Section("The replay's own cost", listing(costs)),
        Section("Conditions", listing({"started": summary.get("started"), **conditions(summary)})),
    ]
    name = (summary.get("workload") or {}).get("name") or "a trace"
    write_page(run.folder / REPORT, f"Replay of {name}", sections)
    return {"judged_on": replay.basis, **comparison.figures}


def _lateness(summary: Mapping[str, Any]) -> list[Block]:
    rows = [
        [title, *(format_seconds(summary[key][name] / 1e3) for name in _PERCENTILES)]
        for key, title in _LATENESS.items()
        if all((summary.get(key) or {}).get(name) is not None for name in _PERCENTILES)
    ]
    if not rows:
        return []
    explanation = "How long after its due time each action began, by the engine's own log."
    return [Table(["", "Median", "99th percentile", "Latest"], rows), explanation]


def listing(values: Mapping[str, Any]) -> list[Block]:
    rows = [[key, plain(value)] for key, value in flatten(values)]
    return [Table(["In run.json", "Value"], rows, text_columns=2)] if rows else []
