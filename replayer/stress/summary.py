"""Completes a stress run's folder from what its devices left."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from tracemix.replayer.stress.periods import REASONS
from tracemix.replayer.stress.plan import StressPlan
from tracemix.replayer.stress.results import Sum, read_changes, write_periods
from tracemix.replayer.stress.steering import Device
from tracemix.traces.outputs import write_text
from tracemix.traces.run import PERIODS

REPEAT = "stress.yaml"


def conclude(
    folder: Path, plan: StressPlan, devices: Sequence[Device], logs: Sequence[Path], limit: dict[str, Any] | None
) -> dict[str, Any]:
    """Write periods.csv and the configuration that repeats the run, and return the results for run.json."""
    schedule, alone = plan.schedule, len(devices) == 1
    total = write_periods(folder / PERIODS, logs, schedule)
    sums = [
        total if alone else write_periods(folder / f"periods-{i + 1}.csv", [log], schedule)
        for i, log in enumerate(logs)
    ]
    entries = [_device(device, own, limit) for device, own in zip(devices, sums, strict=True)]
    changes = max((read_changes(log, schedule.changes) for log in logs), key=len)
    settings = schedule.as_settings(changes, min(schedule.config.duration, max(total.whole.end_ns, 10**8)))
    write_text(folder / REPEAT, yaml.safe_dump(settings, sort_keys=False))

    faults = [fault if alone else f"{entry['name']}: {fault}" for entry in entries for fault in entry["faults"]]
    reasons: Counter[str] = Counter(faults)
    for device in devices:
        reasons.update(device.results.engine.get("failure_reasons", {}))
    states = {entry["status"] for entry in entries}
    status = "failed" if states & {"failed", "lost"} else "stopped" if "stopped" in states else "ok"
    warnings = [f"{fault.rstrip('.')}." for fault in faults]
    warnings += limit["doubts"] if limit else []
    if status == "stopped":
        warnings.append("The run was stopped early.")
    if any(entry.get("live_link") for entry in entries):
        warnings.append("The engine kept a live link to the computer, which costs a phone energy.")
    if plan.program.not_exercised:
        warnings.append(f"Not exercised under stress: {', '.join(plan.program.not_exercised)}.")
    return {
        **({key: value for key, value in entries[0].items() if key not in ("name", "faults", "host")} if alone else {}),
        "status": status,
        "duration_s": total.whole.end_ns / 1e9,
        "load_s": min(total.whole.end_ns, schedule.config.duration) / 1e9,
        "totals": total.totals(),
        "failures": {
            "count": total.whole.failed.count + len(faults),
            "by_kind": {reason: total.whole.counts[reason] for reason in REASONS},
            "reasons": dict(reasons),
        },
        "queued": total.queued(schedule),
        "limit": limit,
        "changes": [{"t_s": at / 1e9, "level": level} for at, level in changes],
        "live_link": any(entry.get("live_link") for entry in entries),
        "not_exercised": plan.program.not_exercised,
        "devices": entries,
        "warnings": warnings,
        "notes": [note for entry in entries for note in entry.get("notes", [])],
    }


def _device(device: Device, own: Sum, limit: dict[str, Any] | None) -> dict[str, Any]:
    """One device's part of run.json. A search is meant to cause failures, and ends by stopping its engines."""
    results = device.results
    faults = [*results.faults(), *([str(device.error)] if device.error else [])]
    if device.error:
        status = "lost"
    elif faults or (own.whole.failed.count and not limit):
        status = "failed"
    else:
        status = "ok" if results.engine.get("state") == "done" or (limit and limit["complete"]) else "stopped"
    zero_ms = results.engine.get("zero_unix_ms")
    return {
        **device.facts,
        **results.facts,
        "name": device.name,
        "status": status,
        "faults": faults,
        "time_zero_unix_s": zero_ms and zero_ms / 1e3,
        "totals": own.totals(),
        "host": results.host or None,
    }
