"""What the app saw of a run, as entries for run.json."""

from collections.abc import Mapping, Sequence
from typing import Any

from tracemix.replayer.phone.app import Status

APP_REPORT = "phone.json"
CALLED_OFF = "Stopped before the run began"
_FEWEST_FRAMES = 0.95


def facts_of(
    status: Status,
    report: Mapping[str, Any],
    engine: Mapping[str, Any],
    notes: Sequence[str],
    *,
    adb_reverse: bool,
    has_traffic: bool,
) -> dict[str, Any]:
    """`report` is the app's and `engine` the engine's own; each is empty if it was never written."""
    notes, faults = list(notes), list[str]()
    if problem := status.problem():
        # Where the engine's own account fails the run, the app's adds the remedy, not a second failure.
        is_counted = "zero_ns" in engine and (engine.get("error") or engine["state"] == "running")
        (notes if is_counted else faults).append(_sentence(str(problem)))
    elif "zero_ns" not in engine:
        faults.append(CALLED_OFF)
    elif report.get("network", {}).get("changed"):
        # The app itself fails only a run that is bound to a network.
        (faults if has_traffic and not adb_reverse else notes).append("The phone's network changed during the run.")
    notes += [_sentence(f"not exercised: {text}") for text in report.get("not_exercised", [])]
    notes += [_sentence(text) for text in report.get("substitutes", [])]
    if report.get("frames_drawn", 0) < _FEWEST_FRAMES * report.get("frames_planned", 0):
        notes.append(f"The display drew only {report['frames_drawn']:,} of {report['frames_planned']:,} frames.")
    if report.get("plugged_during_run"):
        notes.append("The phone was plugged in, so its battery gives no energy figure and it may not have slept.")
    if report.get("battery_saver_changed"):
        notes.append("Battery Saver was switched during the run.")
    if adb_reverse:
        notes.append("The traffic went through adb, not the phone's radio, so the run lacks the radio's energy.")
    return {
        "phone": {key: value for key, value in report.items() if key != "network"},
        "network": {
            **report.get("network", {}),
            **({"type": "adb"} if adb_reverse else {}),
            "adb_reverse": adb_reverse,
        },
        "engine": {"asleep_s": report["asleep_ns"] / 1e9} if report.get("asleep_ns") is not None else {},
        "notes": notes,
        "faults": faults,
    }


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."
