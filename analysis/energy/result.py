"""What every meter gives: a figure with its meter and resolution, or a refusal with its reason."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tracemix.analysis.wording import format_seconds
from tracemix.errors import UserError
from tracemix.traces.power import Floats

MAX_ERROR = 0.05  # of a figure, from a meter's resolution alone


class NoFigure(UserError):
    """A figure would mislead. `needed_s` is the length of run that would give one, if any would."""

    def __init__(self, cause: str, remedy: str, needed_s: float | None = None) -> None:
        super().__init__(cause, remedy)
        self.needed_s = needed_s


@dataclass(frozen=True)
class Window:
    """Seconds since a run's time zero, or on a log's own clock where there is no run."""

    start_s: float
    end_s: float

    @property
    def seconds(self) -> float:
        return self.end_s - self.start_s


@dataclass(frozen=True)
class Steps:
    """Mean power between neighbouring times, for a plot."""

    edges_s: Floats
    watts: Floats


@dataclass(frozen=True)
class Energy:
    meter: str
    resolution: str
    window: Window
    joules: float
    power: Steps
    resolution_joules: float | None = None
    estimate: bool = False
    components: Mapping[str, float | str] = field(default_factory=dict)  # joules, or why not
    details: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()

    @property
    def mean_watts(self) -> float:
        return self.joules / self.window.seconds

    def as_json(self) -> dict[str, Any]:
        parts = self.components.items()
        return {
            "joules": self.joules,
            "mean_watts": self.mean_watts,
            "duration_s": self.window.seconds,
            "start_s": self.window.start_s,
            "end_s": self.window.end_s,
            "meter": self.meter,
            "resolution": self.resolution,
            "resolution_joules": self.resolution_joules,
            "estimate": self.estimate,
            "components": {name: part for name, part in parts if not isinstance(part, str)},
            "left_out": {name: part for name, part in parts if isinstance(part, str)},
            **self.details,
            "notes": list(self.notes),
        }


def too_short(cause: str, window: Window, needed_s: float, at_least: bool = False) -> NoFigure:
    """The refusal of a window that its meter cannot resolve."""
    needed_s = math.ceil(needed_s)
    length = f"{needed_s} s" if needed_s < 120 else f"{math.ceil(needed_s / 60)} min"
    return NoFigure(
        f"{cause}, so a run of {format_seconds(window.seconds)} is too short for it",
        f"A figure within {MAX_ERROR:.0%} needs {'more than' if at_least else 'a run of about'} {length}.",
        needed_s,
    )
