"""Writes an experiment's results: the table of runs, the JSON, and the offline report."""

import csv
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tracemix.analysis.experiment import tables
from tracemix.analysis.experiment.measures import MEASURED, MEASURES
from tracemix.analysis.experiment.method import method
from tracemix.analysis.experiment.plots import draw_results
from tracemix.analysis.experiment.results import groups
from tracemix.analysis.export_csv import as_cell
from tracemix.analysis.page import Block, Image, Notice, Section, write_page
from tracemix.analysis.style import publish
from tracemix.analysis.text import Table
from tracemix.traces.outputs import whole_file, write_json
from tracemix.traces.run import REPORT

Row = Mapping[str, Any]

RUNS, RESULTS = "runs.csv", "results.json"
_LEADING = ("run", "phase", "round", "device", "workload", "variant", "status", "overrun")
_TRAILING = ("window_s", "finished_s", "lateness_p99_ms", "started", "battery_percent", "celsius", "end_celsius")
_MOST_NOTES = 20
_CAPTION = (
    "Left: every run that was used, with median and quartiles. Middle: the same runs in their order. "
    "Right: the saving with its 95% interval, filled where it is a finding after correction."
)


def write_results(summary: Row, records: Sequence[Row], folder: Path) -> dict[str, Any]:
    """`records` are in the order of their runs. Returns `summary` with the method and the files' paths."""
    result = {**summary, "method": method(summary, records)}
    _write_runs(records, folder / RUNS)
    write_json(folder / RESULTS, result)
    design = result["design"]
    first, *others = (variant["name"] for variant in design["variants"])
    sections = [
        Section("", [Notice(text) for text in result["notices"]]),
        *_findings(result, records, folder),
        Section("Method", [result["method"]]),
        Section("Pilot", list(tables.pilot_lines(result["pilot"]))),
        Section("Runs left out", _left_out(records)),
        Section("Notes on runs", _notes(records)),
    ]
    write_page(folder / REPORT, f"Experiment: {', '.join(others)} against {first}", sections)
    return {**result, "output": str(folder), "runs": str(folder / RUNS), "report": str(folder / REPORT)}


def _findings(result: Row, records: Sequence[Row], folder: Path) -> Iterator[Section]:
    design = result["design"]
    variants = [variant["name"] for variant in design["variants"]]
    for number, (place, runs) in enumerate(groups(design, records, MEASURED), 1):
        for title, rows in tables.by_place([row for row in result["comparisons"] if place.items() <= row.items()]):
            blocks: list[Block] = [
                tables.savings_table(rows),
                tables.savings_caption(variants[0]),
                Image(publish(draw_results(variants, runs, rows), folder, f"results-{number}"), _CAPTION),
                tables.differences_table(rows),
                tables.effects_table(rows, design["detect"]),
                *tables.idle_lines(rows, result["idle"]),
            ]
            yield Section(title, blocks)


def _left_out(records: Sequence[Row]) -> list[Table]:
    rows = [[r["run"], r["variant"], r["status"], r["reason"]] for r in records if r["status"] != "ok"]
    return [Table(["Run", "Variant", "Status", "Reason"], rows, text_columns=4)] if rows else []


def _notes(records: Sequence[Row]) -> list[Table]:
    notes = Counter(note for record in records if record["phase"] == MEASURED for note in record.get("notes", ()))
    rows = [[note, str(runs)] for note, runs in notes.most_common(_MOST_NOTES)]
    return [Table(["Note", "Runs"], rows)] if rows else []


def _write_runs(records: Sequence[Row], path: Path) -> None:
    """A row for each run. A figure that is missing, or that may not be used, is an empty cell."""
    names = [name for name in MEASURES if any(name in {**r.get("values", {}), **r.get("missing", {})} for r in records)]
    rows = [
        [
            order,
            *(record.get(key) for key in _LEADING),
            *(record.get("values", {}).get(name) for name in names),
            *(record.get(key) for key in _TRAILING),
            " ".join(record.get("waived", ())),
            record.get("reason") or " ".join(f"{name}: {why}" for name, why in record["missing"].items()),
        ]
        for order, record in enumerate(records, 1)
    ]
    # Without a byte order mark, Excel takes the file for its local code page.
    encoding = "utf-8" if all(str(cell).isascii() for row in rows for cell in row) else "utf-8-sig"
    with whole_file(path) as partial, partial.open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["order", *_LEADING, *names, *_TRAILING, "waived", "reason"])
        writer.writerows([as_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
