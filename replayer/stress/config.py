"""The stress configuration that users write."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from tracemix.errors import UserError
from tracemix.traces import units
from tracemix.traces.outputs import PathLike
from tracemix.traces.settings import AnyCase, Settings, Span, check_settings, read_yaml
from tracemix.traces.units import MILLISECOND, SECOND, format_duration

MAX_RATE = 1_000_000
MAX_IN_FLIGHT = 10_000
MAX_USERS = 100_000
MAX_PERIODS = 200_000
SHORTEST_PERIOD_NS = 100 * MILLISECOND
_INTERVALS_S = (1, 10, 60, 600)


@dataclass(frozen=True)
class Level:
    """Sequences a second or users, or with `relative` a multiple of the recorded rate."""

    value: float
    relative: bool = False

    def given(self, recorded_rate: float) -> float:
        return self.value * recorded_rate if self.relative else self.value


def parse_level(value: object) -> Level:
    """The level meant by 100, 100/s, 12/h or 2x."""
    text = str(value).strip().lower()
    if text.endswith(("x", "×")):
        return Level(units.parse_number(text[:-1]), relative=True)
    return Level(units.parse_rate(text) if "/" in text or " per " in text else units.parse_number(text))


def _parse_range(value: object) -> tuple[Level, Level]:
    """[LOW, HIGH], LOW..HIGH, LOW-HIGH, or HIGH alone. An end may be negative."""
    ends = value if isinstance(value, list | tuple) else re.split(r"\.\.|–| to |(?<=[\dxsh ])-", str(value), maxsplit=1)
    texts = [str(end).strip() for end in ends]
    if len(texts) not in (1, 2):
        raise ValueError("it needs two ends. Write for example [0, 200].")
    levels = []
    for text in ["0", *texts][-2:]:
        level = parse_level(text.removeprefix("-"))
        levels.append(Level(-level.value, level.relative) if text.startswith("-") else level)
    return levels[0], levels[1]


GivenLevel = Annotated[Level, PlainValidator(parse_level)]


class Change(Settings):
    """From `at` on, the level is `to`, whatever the model says."""

    at: Span
    to: GivenLevel


def _listed(value: object) -> object:
    return [value] if isinstance(value, Mapping) else value


class StressConfig(Settings):
    duration: Span
    model: Annotated[Literal["constant", "linear", "random"], AnyCase] | None = None
    start: GivenLevel
    step: GivenLevel | None = None
    range: Annotated[tuple[Level, Level], PlainValidator(_parse_range)] | None = None
    period: Span = 5 * SECOND
    max: GivenLevel | None = None
    seed: Annotated[int, Field(ge=0)] = 0
    mode: Annotated[Literal["explosive", "gentle", "queued"], AnyCase] = "gentle"
    think: Span | None = None
    rate: GivenLevel | None = None
    interval: Span | None = None
    timeout: Span = 10 * SECOND
    in_flight: Annotated[int, Field(ge=1, le=MAX_IN_FLIGHT)] = MAX_IN_FLIGHT
    changes: Annotated[list[Change], BeforeValidator(_listed)] = Field(default_factory=list)

    @property
    def model_name(self) -> str:
        return self.model or ("linear" if self.step else "random" if self.range else "constant")

    @property
    def interval_ns(self) -> int:
        """The length of a row of the statistics: a second, unless that would make too many."""
        fitting = (seconds * SECOND for seconds in _INTERVALS_S if self.duration <= MAX_PERIODS * seconds * SECOND)
        return self.interval or next(fitting)

    @model_validator(mode="after")
    def _check_times(self) -> Self:
        for key in ("duration", "period", "interval", "timeout"):
            least = MILLISECOND if key == "timeout" else SHORTEST_PERIOD_NS
            if (value := getattr(self, key)) is not None and value < least:
                raise ValueError(
                    f"{key}: {format_duration(value)} is too short. Give {format_duration(least)} or more."
                )
        if self.duration > MAX_PERIODS * self.interval_ns:
            raise ValueError(f"interval: it would make more than {MAX_PERIODS:,} rows. Give a longer one.")
        times = [change.at for change in self.changes]
        if times != sorted(times):
            raise ValueError("changes: they are not in order of time. Sort them by 'at'.")
        return self

    @model_validator(mode="after")
    def _check_model_and_mode(self) -> Self:
        needed = {"linear": "step", "random": "range"}.get(self.model_name)
        if needed and getattr(self, needed) is None:
            raise ValueError(f"the key '{needed}' is missing, which the {self.model_name} model needs. Add it.")
        if self.model is None and self.step and self.range:
            raise ValueError("model: both 'step' and 'range' are given. Say whether it is linear or random.")
        for key in ("think", "rate"):
            if self.mode != "queued" and getattr(self, key) is not None:
                raise ValueError(f"{key}: it is for queued mode only. In {self.mode} mode, 'start' is the rate.")
        if self.think is not None and self.rate is not None:
            raise ValueError("think: it follows from 'rate'. Give only one of the two.")
        return self


def load_config(given: PathLike | Mapping[str, Any], defaults: Mapping[str, Any] | None = None) -> StressConfig:
    """The configuration in a YAML file or a mapping, with `defaults` for keys that it lacks."""
    values, origin = (given, "config") if isinstance(given, Mapping) else (read_yaml(given), str(given))
    if isinstance(values, Mapping) and defaults:
        present = {str(key).strip().lower() for key in values}
        values = {**{key: value for key, value in defaults.items() if key not in present}, **values}
    return check_settings(values, StressConfig, origin)


@dataclass(frozen=True)
class Bar:
    """What a rate must keep to be below the limit."""

    p99_ns: int
    failure_share: float = 0.0


def parse_bar(text: str) -> Bar:
    """The bar meant by "20ms" or "20ms,1%"."""
    delay, failures = re.split(r"(?<=[a-zA-Z])\s*[,; ]\s*(?=[\d.])|$", text.strip(), maxsplit=1)
    try:
        bar = Bar(units.parse_duration(delay), units.parse_share(failures) if failures else 0.0)
        if not bar.p99_ns:
            raise ValueError("no sequence is done in no time")
    except ValueError as problem:
        raise UserError(f"--find-limit: {problem}", "Give a delay and a share of failures, such as 20ms,1%.") from None
    return bar
