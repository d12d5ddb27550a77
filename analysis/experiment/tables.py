"""An experiment's results as tables and lines, for the terminal and for the report."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from textwrap import fill
from typing import Any

from tracemix.analysis.experiment.measures import MEASURES
from tracemix.analysis.experiment.statistics import MOST_ROUNDS
from tracemix.analysis.text import Table, as_text
from tracemix.analysis.wording import format_seconds, format_share
from tracemix.traces.units import counted

Row = Mapping[str, Any]
_NONE = "n/a"
_VERDICTS = {"less": "saves", "more": "costs more"}


def by_place(rows: Sequence[Row]) -> Iterator[tuple[str, list[Row]]]:
    for (device, workload), group in groupby(rows, lambda row: (row["device"], row["workload"])):
        yield f"{workload} on {device}", list(group)


def savings_table(rows: Sequence[Row]) -> Table:
    def cells(row: Row) -> list[str]:
        interval = row["saving_interval"]
        return [
            MEASURES[row["measure"]].title,
            row["variant"],
            _share(row["saving"]),
            f"{_share(interval[0])} to {_share(interval[1])}" if interval else _NONE,
            _p(row["p_corrected"]),
            _VERDICTS.get(row["verdict"], str(row["verdict"])),
            f"{row['failures']} ({row['baseline_failures']})",
            f"{row['overruns']} ({row['baseline_overruns']})",
        ]

    header = ["Measure", "Variant", "Saving", "95% interval", "p", "Finding", "Failures", "Overruns"]
    return Table(header, [cells(row) for row in rows], text_columns=2)


def savings_caption(baseline: str) -> str:
    return (
        f"Savings are against '{baseline}', whose failures and overruns are in brackets; a negative one is a cost. "
        "p and the finding are corrected for the number of comparisons, and each interval is not."
    )


def differences_table(rows: Sequence[Row]) -> Table:
    def cells(row: Row) -> list[str]:
        measure = MEASURES[row["measure"]]
        low, high = (measure.format(bound, sign=True) for bound in row["difference_interval"])
        means = [measure.format(row[key]) for key in ("baseline_mean", "mean")]
        return [*means, measure.format(row["difference"], sign=True), f"{low} to {high}"]

    return _of_tested(rows, ["Baseline's mean", "Variant's mean", "Difference", "95% interval"], cells)


def effects_table(rows: Sequence[Row], detect: float) -> Table:
    def cells(row: Row) -> list[str]:
        return [
            _NONE if row["hedges_g"] is None else f"{row['hedges_g']:+.2f}",
            f"{row['cliffs_delta']:+.2f}",
            str(row["rounds"]),
            _NONE if row["constant"] else _rounds(row["more_rounds"]),
        ]

    return _of_tested(rows, ["Hedges' g", "Cliff's δ", "Rounds", f"More rounds to detect {_percent(detect)}"], cells)


def _of_tested(rows: Sequence[Row], header: Sequence[str], cells: Callable[[Row], list[str]]) -> Table:
    untested = ["fewer than two rounds have both variants"]
    body = [[MEASURES[r["measure"]].title, r["variant"], *(untested if r["p"] is None else cells(r))] for r in rows]
    return Table(["Measure", "Variant", *header], body, text_columns=2)


def idle_lines(rows: Sequence[Row], idle: Sequence[Row]) -> Iterator[str]:
    for resting in idle:
        own = [row for row in rows if all(row[key] == resting[key] for key in ("device", "workload", "measure"))]
        if own:
            measure = MEASURES[resting["measure"]]
            shares = [f"'{r['variant']}' {_share(r['saving_above_idle'])}" for r in own if r["saving_above_idle"]]
            above = f" Saving as a share of the baseline's energy above idle: {', '.join(shares)}." * bool(shares)
            yield f"Idle {measure.title}: {measure.format(resting['mean'])} ({counted(resting['runs'], 'run')}).{above}"


def pilot_lines(forecast: Sequence[Row]) -> Iterator[str]:
    for place, rows in by_place(forecast):
        for row in rows:
            start = f"Pilot of {place}, {MEASURES[row['measure']].title}:"
            if "reason" in row:
                yield f"{start} NO FIGURE. {row['reason']}"
            else:
                yield (
                    f"{start} {row['repetitions']} rounds could detect a saving of about "
                    f"{row['detectable_saving']:.1%}, and {_rounds(row['rounds_needed'])} rounds "
                    f"one of {_percent(row['detect'])}."
                )


def results_text(result: Row) -> str:
    parts = [f"{place}\n{as_text(savings_table(rows))}" for place, rows in by_place(result["comparisons"])]
    closing = savings_caption(result["design"]["variants"][0]["name"]) if parts else "No run gave a figure."
    return "\n\n".join([*parts, "\n".join(fill(text, 110) for text in [closing, *result["notices"]])])


def plan_text(plan: Row) -> str:
    table = Table(["Run", "Device", "Workload", "Variant"], [list(run.values()) for run in plan["runs"]], 4)
    return f"{as_text(table)}\n\n{len(plan['runs'])} runs. Expected length: {format_seconds(plan['expected_s'])}."


def _share(share: float | None) -> str:
    return _NONE if share is None else f"{share:+.2%}" if 0 < abs(share) < 1e-4 else format_share(share, sign=True)


def _percent(share: float) -> str:
    return f"{100 * share:g}%"


def _p(p: float | None) -> str:
    return _NONE if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def _rounds(rounds: int | None) -> str:
    return f"over {MOST_ROUNDS:,}" if rounds is None else f"{rounds:,}"
