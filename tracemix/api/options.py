"""The options that several public functions and the experiment file share."""

from typing import Annotated, Literal

from pydantic import Field

from tracemix.errors import UserError
from tracemix.traces.settings import AnyCase, Number, Settings
from tracemix.traces.table import MAX_TIME_NS
from tracemix.traces.units import parse_duration

Network = Annotated[Literal["wifi", "cellular"] | None, AnyCase]
CpuSpeed = Annotated[Number, Field(gt=0)] | None
RateFactor = Annotated[Number, Field(ge=1e-6, le=1e6)]


class RunOptions(Settings):
    """Of both a replay and a stress run."""

    cpu: Annotated[Literal["work", "time"], AnyCase]
    network: Network = None
    cpu_speed: CpuSpeed = None


def duration_ns(option: str, value: str | float) -> int:
    """Text such as "50ms", or a number of seconds."""
    try:
        ns = parse_duration(value if isinstance(value, str) else f"{value}s")
    except ValueError as error:
        raise UserError(f"{option}: {error}") from None
    if ns > MAX_TIME_NS:
        raise UserError(f"{option}: {value} is longer than a year", "Give a shorter time.")
    return ns
