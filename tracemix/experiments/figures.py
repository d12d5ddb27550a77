"""The figures of one finished run, and whether it may be used."""

from pathlib import Path
from typing import Any

import pandas as pd

from tracemix.analysis.conditions import readings_of
from tracemix.analysis.energy.result import Window
from tracemix.api.meters import Meter, run_energy
from tracemix.errors import UserError
from tracemix.experiments.settings import Device
from tracemix.traces.file import read_trace
from tracemix.traces.run import REPLAYED, Run
from tracemix.traces.table import WORK_KINDS
from tracemix.traces.totals import covered_ns
from tracemix.traces.units import counted

_CLOCK_SLACK_S = 0.01
# The steps of the clocks behind these measures.
_RESOLUTIONS = {"cpu_s": 0.01, "awake_s": 0.001}


def shortfall(run: Run, window_s: float) -> tuple[str, str] | None:
    """The status and the reason of a run that did not do all of its work."""
    summary = run.summary
    if summary["failures"]["count"]:
        return "failed", "; ".join(summary["failures"]["reasons"]) or "actions failed"
    if summary["engine"]["steps_not_run"]:
        return "short", f"{counted(summary['engine']['steps_not_run'], 'step')} did not run"
    if not run.ok or summary["duration_s"] < window_s - _CLOCK_SLACK_S:
        return "short", f"it ended after {summary['duration_s']:.3g} s of its {window_s:g} s"
    return None


def meters_for(run: Run, device: Device, home: Path, log: Path, *, allow_plugged: bool) -> list[Meter]:
    readings, meters = readings_of(run.summary), []
    if given := device.meter:
        gap_s = given.max_gap / 1e9 if given.max_gap else None
        meters.append(Meter("log", log, given.units, given.columns, given.voltage, None, gap_s, allow_plugged))
    if readings and not device.bypassed_battery:
        meters.append(Meter("gauge"))
    if any(reading.get("rails") for reading in readings):
        meters.append(Meter("rails"))
    if device.power_profile:
        meters.append(Meter("estimate", power_profile=home / device.power_profile))
    return meters


def figures_of(run: Run, meters: list[Meter], window_s: float, tail_s: float) -> dict[str, Any]:
    """An overrun has no figures over the window: some of its cost lies outside, so it would look efficient."""
    summary = run.summary
    overrun = summary["finished_s"] > window_s - tail_s + _CLOCK_SLACK_S
    values = _times(run, window_s)
    resolutions, described, missing, notes = dict(_RESOLUTIONS), {}, {}, list(summary["notes"])
    for meter in meters:
        name = f"{meter.kind}_joules"
        try:
            energy = run_energy(run, meter, Window(0.0, window_s))
        except UserError as refusal:
            missing[name] = str(refusal)
            continue
        values[name], resolutions[name] = energy.joules, energy.resolution_joules or 0.0
        described[name] = f"{energy.meter}, {energy.resolution}"
        notes += [note for note in energy.notes if not note.startswith("Aligned by the load pulses")]
    for name in [name for name in values if overrun and (name in described or name == "awake_s")]:
        del values[name]
        missing[name] = "The work overran the window."
    return {
        "overrun": overrun,
        "values": values,
        "resolutions": resolutions,
        "meters": described,
        "missing": missing,
        "notes": notes,
    }


def _times(run: Run, window_s: float) -> dict[str, float]:
    trace = read_trace(run.folder / REPLAYED, ("t_ns", "dur_ns", "kind", "sequence"))
    work = trace.is_kind(*WORK_KINDS)
    starts = trace.ints("t_ns")[work]
    rows = pd.DataFrame({"start": starts, "end": starts + trace.ints("dur_ns")[work]})
    groups = rows.groupby(trace.actions["sequence"].to_numpy()[work])
    begins, ends = groups["start"].min().to_numpy(), groups["end"].max().to_numpy()
    engine, values = run.summary["engine"], {}
    if run.summary["device"]["kind"] == "computer":
        values["awake_s"] = covered_ns(begins, ends) / 1e9
    elif "asleep_s" in engine:
        values["awake_s"] = max(0.0, window_s - engine["asleep_s"])
    if engine.get("cpu_s") is not None:
        values["cpu_s"] = engine["cpu_s"]
    if len(begins):
        values["sequence_ms"] = float((ends - begins).mean()) / 1e6
    return values
