"""From an experiment's runs to its comparisons."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, fields
from itertools import product
from typing import Any

import numpy as np

from tracemix.analysis.experiment.measures import MEASURED, MEASURES, PILOT
from tracemix.analysis.experiment.notices import notices
from tracemix.analysis.experiment.statistics import (
    ALPHA,
    Paired,
    compare_paired,
    detectable,
    holm,
    least_sd,
    rounds_needed,
)

Record = Mapping[str, Any]
Outline = Mapping[str, Any]


def summarise(outline: Outline, records: Sequence[Record]) -> dict[str, Any]:
    """Every variant against the first, for each device, workload and measure. Nothing is pooled across these."""
    compared: list[dict[str, Any]] = []
    idle = []
    for place, runs in groups(outline, records, MEASURED):
        for name in measures_of(outline, runs):
            compared += _comparisons(outline, {**place, "measure": name}, runs)
            if resting := list(values_of([run for run in runs if run["idle"]], name).values()):
                idle.append({**place, "measure": name, "runs": len(resting), "mean": float(np.mean(resting))})
    _judge(outline, compared)
    return {
        "status": "complete" if len(records) == outline["runs_planned"] else "incomplete",
        "runs_made": len(records),
        "comparisons": compared,
        "idle": idle,
        "pilot": pilot_forecast(outline, records),
        "waived": outline["waived"],
        "notices": notices(outline, records, compared),
        "design": outline,
    }


def groups(outline: Outline, records: Sequence[Record], phase: str) -> Iterator[tuple[dict[str, str], list[Record]]]:
    """The runs of one phase, for each device and workload that has any."""
    found = defaultdict(list)
    for record in records:
        found[record["phase"], record["device"], record["workload"]].append(record)
    for device, workload in product(outline["devices"], outline["workloads"]):
        if runs := found[phase, device["name"], workload["name"]]:
            yield {"device": device["name"], "workload": workload["name"]}, runs


def measures_of(outline: Outline, runs: Sequence[Record]) -> list[str]:
    present = {name for run in runs for name in run.get("values", ())}
    return [name for name in outline["measures"] or MEASURES if name in present]


def values_of(runs: Sequence[Record], name: str) -> dict[int, float]:
    """A measure by round, from the runs that may be used."""
    return {run["round"]: run["values"][name] for run in runs if run["status"] == "ok" and name in run["values"]}


def _resolution(runs: Sequence[Record], name: str) -> float:
    steps = [run["resolutions"].get(name, 0.0) for run in runs if name in run.get("values", ())]
    return float(np.median(steps))


def _comparisons(outline: Outline, place: Mapping[str, str], runs: Sequence[Record]) -> Iterator[dict[str, Any]]:
    name = place["measure"]
    first, *others = (variant["name"] for variant in outline["variants"])
    own = {variant: [run for run in runs if run["variant"] == variant] for variant in (first, *others)}
    idle = list(values_of([run for run in runs if run["idle"]], name).values())
    baseline = values_of(own[first], name)
    for variant in others:
        values = values_of(own[variant], name)
        rounds = sorted(baseline.keys() & values.keys())
        a, b = (np.array([side[number] for number in rounds]) for side in (baseline, values))
        row: dict[str, Any] = {**place, "baseline": first, "variant": variant, "rounds": len(rounds)}
        for prefix, side, figures in (("baseline_", own[first], a), ("", own[variant], b)):
            row[f"{prefix}mean"] = float(figures.mean()) if rounds else None
            row[f"{prefix}failures"] = sum(run["status"] != "ok" for run in side)
            row[f"{prefix}overruns"] = sum(bool(run.get("overrun")) for run in side)
        row |= dict.fromkeys([*(field.name for field in fields(Paired)), "saving_above_idle"])
        if len(rounds) >= 2:
            row |= asdict(compare_paired(a, b, _resolution(runs, name)))
            row["constant"] = bool(np.ptp(np.r_[a, b]) == 0)
            if idle and name.endswith("_joules") and a.min() > max(idle):
                row["saving_above_idle"] = -row["difference"] / float(a.mean() - np.mean(idle))
        yield row


def _judge(outline: Outline, compared: Sequence[dict[str, Any]]) -> None:
    """One family holds every comparison, so that equal variants differ in anything only by a chance of `ALPHA`."""
    family = [row for row in compared if row["p"] is not None and not row["constant"]]
    for row in compared:
        row |= {"p_corrected": None, "different": False, "more_rounds": None}
        row["verdict"] = "too few rounds" if row["p"] is None else "identical"
    for row, corrected in zip(family, holm([row["p"] for row in family]), strict=True):
        row |= {"p_corrected": corrected, "different": corrected < ALPHA}
        row["verdict"] = ("less" if row["difference"] < 0 else "more") if row["different"] else "none shown"
        needed = rounds_needed(outline["detect"] * row["baseline_mean"], row["difference_sd"], ALPHA / len(family))
        row["more_rounds"] = None if needed is None else max(0, needed - row["rounds"])


def pilot_forecast(outline: Outline, records: Sequence[Record]) -> list[dict[str, Any]]:
    """For each measure, the smallest saving that the planned rounds could detect, or why the pilot had no figure."""
    rows: list[dict[str, Any]] = []
    for place, runs in groups(outline, records, PILOT):
        for name in outline["measures"] or MEASURES:
            values = np.array(list(values_of(runs, name).values()))
            reason = next((run["missing"][name] for run in runs if name in run.get("missing", ())), None)
            if len(values) >= 2 and values.mean() > 0 and (np.ptp(values) or name.endswith("_joules")):
                sd = max(math.sqrt(2) * float(values.std(ddof=1)), least_sd(_resolution(runs, name)))
                rows.append({**place, "measure": name, "runs": len(values), "mean": float(values.mean()), "sd": sd})
            elif reason:
                rows.append({**place, "measure": name, "reason": reason})
    usable = [row for row in rows if "sd" in row]
    for row in usable:
        alpha, sd = ALPHA / (len(usable) * (len(outline["variants"]) - 1)), row.pop("sd")
        row["detectable_saving"] = detectable(sd, outline["repetitions"], alpha) / row["mean"]
        row["rounds_needed"] = rounds_needed(outline["detect"] * row["mean"], sd, alpha)
        row |= {"repetitions": outline["repetitions"], "detect": outline["detect"]}
    return rows
