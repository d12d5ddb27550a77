"""Turns a configuration into the segments of constant load that the engine follows."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tracemix.errors import UserError
from tracemix.replayer.stress.config import MAX_IN_FLIGHT, MAX_RATE, MAX_USERS, Level, StressConfig
from tracemix.traces.units import exact_duration

MAX_SEGMENTS = 100_000
RANDOM_DRAWS = 10_000

Segment = tuple[int, float]
"""From this many nanoseconds on, this level."""


@dataclass(frozen=True)
class Schedule:
    """`segments` repeat every `cycle_ns`, if that is not 0, and hold until the first of `changes`."""

    config: StressConfig
    segments: Sequence[Segment]
    cycle_ns: int
    changes: Sequence[Segment]
    wanted_rate: float | None
    recorded_rate: float

    @property
    def unit(self) -> str:
        return "users" if self.config.mode == "queued" else "a second"

    @property
    def peak(self) -> float:
        return max(level for _, level in (*self.segments, *self.changes))

    @property
    def ceiling(self) -> int:
        """The highest level that this mode allows."""
        config = self.config
        if config.mode != "queued":
            return MAX_RATE
        return MAX_USERS if config.think or config.rate else min(MAX_IN_FLIGHT, config.in_flight)

    def level(self, given: Level, key: str) -> float:
        """A level as a checked number."""
        value = given.given(self.recorded_rate)
        if self.config.mode == "queued" and (given.relative or value != round(value)):
            raise UserError(f"{key}: in queued mode it counts users", "Give a whole number.")
        if value > self.ceiling:
            raise UserError(f"{key}: {value:,.0f} {self.unit} is above the limit of {self.ceiling:,}", "Give less.")
        return value

    def as_settings(self, changes: Sequence[Segment], duration_ns: int) -> dict[str, Any]:
        """A configuration that gives the same load again, with the `changes` that were made on the way."""
        config = self.config
        values: dict[str, Any] = {
            "duration": exact_duration(duration_ns),
            "model": config.model_name,
            "mode": config.mode,
        }
        for key in ("start", "step", "max", "rate"):
            if (level := getattr(config, key)) is not None:
                values[key] = _plain(level.given(self.recorded_rate))
        if config.range:
            values |= {"range": [_plain(end.given(self.recorded_rate)) for end in config.range], "seed": config.seed}
        for key in ("period", "think", "interval", "timeout"):
            if (span := getattr(config, key)) is not None:
                values[key] = exact_duration(span)
        values["in_flight"] = config.in_flight
        if changes:
            values["changes"] = [{"at": exact_duration(at), "to": _plain(level)} for at, level in changes]
        return values


def make_schedule(config: StressConfig, recorded_rate: float) -> Schedule:
    bare = Schedule(config, (), 0, (), None, recorded_rate)
    start = bare.level(config.start, "start")
    most = bare.level(config.max, "max") if config.max else math.inf
    periods = math.ceil(config.duration / config.period)
    levels, cycle_ns = [start], 0
    if config.model_name != "constant" and most < start:
        raise UserError(f"max: {most:g} is below start, {start:g}", "Raise max, or lower start.")
    if config.model_name == "linear":
        levels = _linear(bare, start, most, periods)
    elif config.model_name == "random":
        levels = [min(most, level) for level in _random(bare, start, min(periods, RANDOM_DRAWS))]
        cycle_ns = len(levels) * config.period
    changes = [(change.at, bare.level(change.to, "changes")) for change in config.changes]
    if not any(levels) and not any(level for _, level in changes):
        raise UserError("start: a load of 0 fires nothing", "Give a level above 0.")
    wanted = config.rate.given(recorded_rate) if config.rate else None
    if wanted is not None and not 0 < wanted <= MAX_RATE:
        raise UserError(f"rate: {wanted:g} a second is not possible", f"Give more than 0, up to {MAX_RATE:,}.")
    segments = [(i * config.period, level) for i, level in enumerate(levels)]
    return Schedule(config, segments, cycle_ns, changes, wanted, recorded_rate)


def think_time_s(users: float, rate: float, response_s: float) -> float:
    """Z = N / X − R: the pause with which `users` make `rate` sequences a second."""
    return max(0.0, users / rate - response_s)


def _linear(bare: Schedule, start: float, most: float, periods: int) -> list[float]:
    assert bare.config.step is not None
    step = bare.level(bare.config.step, "step")
    if not step:
        raise UserError("step: a step of 0 never raises the load", "Give more, or use model: constant.")
    count = math.ceil(min(periods, (most - start) / step + 1))
    if count > MAX_SEGMENTS:
        raise UserError(
            f"period: the load would rise more than {MAX_SEGMENTS:,} times", "Give a longer period or a max."
        )
    levels = [min(most, start + i * step) for i in range(count)]
    if levels[-1] > bare.ceiling:
        raise UserError(f"max: the load would pass the limit of {bare.ceiling:,} {bare.unit}", "Give a max below that.")
    return levels


def _random(bare: Schedule, start: float, count: int) -> list[float]:
    assert bare.config.range is not None
    low, high = (bare.level(end, "range") for end in bare.config.range)
    if low > high:
        raise UserError(f"range: {low:g} is above {high:g}", "Give the lower end first.")
    if start + low < 0 or start + high > bare.ceiling:
        raise UserError(f"range: the load would leave 0 to {bare.ceiling:,} {bare.unit}", "Narrow the range.")
    # Of Python's generators only random() is promised to give the same numbers in every version.
    draw = random.Random(bare.config.seed).random
    if low == round(low) and high == round(high) and (high - low > 1 or bare.config.mode == "queued"):
        return [start + low + math.floor(draw() * (high - low + 1)) for _ in range(count)]
    return [start + low + draw() * (high - low) for _ in range(count)]


def _plain(number: float) -> float:
    return int(number) if number == round(number) else number
