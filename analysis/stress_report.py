"""The page that every stress run leaves in its folder."""

import pandas as pd

from tracemix.analysis.page import Block, Image, Notice, Section, write_page
from tracemix.analysis.run_report import listing
from tracemix.analysis.stress_plots import engine_figure, limit_figure, load_figure
from tracemix.analysis.stress_tables import delay_table, device_table, headline, trial_table
from tracemix.analysis.style import publish
from tracemix.traces.run import PERIODS, REPORT, Run

_CONDITIONS = ("started", "workload", "settings", "device", "cpu_speed", "live_link", "versions")


def write_stress_report(run: Run) -> None:
    """Write report.html, and its figures as PNG and PDF."""
    summary, folder = run.summary, run.folder
    periods = pd.read_csv(folder / PERIODS)
    load: list[Block] = []
    engine: list[Block] = [device_table(summary)]
    search: list[Block] = []
    if len(periods):
        caption = "A delay runs from when a sequence was due to its end, and is shown in the period in which it ended."
        load = [delay_table(summary["totals"]), Image(publish(load_figure(periods), folder, "load"), caption)]
        caption = "Summed over the devices." if len(summary["devices"]) > 1 else "The engine's whole process."
        engine.append(Image(publish(engine_figure(periods), folder, "engine"), caption))
    if (limit := summary.get("limit")) and limit["trials"]:
        search = [
            Image(publish(limit_figure(limit), folder, "limit"), "Each trial began with nothing in flight."),
            trial_table(limit),
            "Start, CPU, file and network say where a sequence's time went on average, waiting included.",
        ]
    sections = [
        Section("", [*map(Notice, summary["warnings"]), *headline(summary), *summary["notes"]]),
        Section("The search for the limit", search),
        Section("Load and delay", load),
        Section("Failures", listing(summary["failures"]) if summary["failures"]["count"] else []),
        Section("Devices", engine),
        Section("Conditions", listing({key: summary[key] for key in _CONDITIONS if summary.get(key) is not None})),
    ]
    write_page(folder / REPORT, f"Stress with {summary['workload']['name']}", sections)
