"""What a run's summary says that bears on its energy."""

from collections.abc import Mapping
from typing import Any

from tracemix.analysis.conditions import readings_of
from tracemix.analysis.energy.result import NoFigure, Window


def pulses_of(summary: Mapping[str, Any]) -> list[Window]:
    return [Window(pulse["start_s"], pulse["end_s"]) for pulse in summary.get("pulses") or ()]


def check_free_of_pulses(summary: Mapping[str, Any], window: Window) -> None:
    for pulse in pulses_of(summary):
        if min(pulse.end_s, window.end_s) - max(pulse.start_s, window.start_s) > 1e-3:
            raise NoFigure(
                f"The time to be measured takes in the load pulse at {pulse.start_s:.2f} s",
                "Choose a window between the pulses, or replay a longer trace.",
            )


def check_unplugged(summary: Mapping[str, Any], remedy: str = "") -> None:
    noticed = (summary.get("phone") or {}).get("plugged_during_run")
    if noticed or any(r.get("plugged") or r.get("status") == "charging" for r in readings_of(summary)):
        raise NoFigure(
            "The phone was plugged in during the run, so a charger supplied some of its power",
            f"Replay with --unplugged. {remedy}".strip(),
        )
