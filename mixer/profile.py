"""The profile as users write it, and as a cocktail stores it."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field, PlainSerializer

from tracemix.traces.scaling import Scale
from tracemix.traces.settings import Duration, Rate, Settings, Share, check_settings
from tracemix.traces.table import MAX_TIME_NS
from tracemix.traces.units import MILLISECOND, SECOND, exact_duration

MAX_APPS = 200
MAX_PHASES = 200
HOUR = 3600 * SECOND


def _within_limits(ns: int) -> int:
    if ns < MILLISECOND:
        raise ValueError("it is shorter than 1ms. Write for example 90s or 1h.")
    if ns > MAX_TIME_NS:
        raise ValueError("it is longer than a trace can hold. Use a year at most.")
    return ns


Length = Annotated[Duration, AfterValidator(_within_limits), PlainSerializer(exact_duration)]
Percent = Annotated[Share, PlainSerializer(lambda share: f"{share * 100:.12g}%")]
Hourly = Annotated[Rate, PlainSerializer(lambda rate: f"{rate * 3600:.12g}/h")]


class App(Settings):
    name: Annotated[str, Field(min_length=1)] | None = None
    trace: Annotated[str, Field(min_length=1)] | None = None
    share: Percent | None = None
    visit: Length | None = None
    background: Hourly | None = None
    scale: Scale | None = None
    sha256: str | None = None


class Phase(Settings):
    name: str | None = None
    duration: Length
    screen_on: Percent | None = None
    session: Length | None = None
    brightness: Annotated[int, Field(ge=1, le=255)] | None = None
    no_app: Percent | None = None
    apps: Annotated[list[App], Field(max_length=MAX_APPS)] = Field(default_factory=list)


class Profile(Settings):
    description: str | None = None
    duration: Length | None = None
    seed: Annotated[int, Field(ge=0)] = 0
    screen_on: Percent | None = None
    session: Length | None = None
    brightness: Annotated[int, Field(ge=1, le=255)] | None = None
    no_app: Percent | None = None
    apps: Annotated[list[App], Field(max_length=MAX_APPS)] = Field(default_factory=list)
    phases: Annotated[list[Phase], Field(max_length=MAX_PHASES)] = Field(default_factory=list)

    def as_written(self) -> dict[str, Any]:
        """The values as a user would type them."""
        return self.model_dump(exclude_defaults=True)


def overridden(profile: Profile, duration: str | None, seed: int | None) -> Profile:
    """The profile with another seed or duration. Phases keep their proportions."""
    given = check_settings({"duration": duration, "seed": seed}, Profile, "The options")
    changes: dict[str, Any] = {} if seed is None else {"seed": given.seed}
    if given.duration:
        whole, elapsed, phases = sum(phase.duration for phase in profile.phases), 0, []
        for phase in profile.phases:
            start, elapsed = elapsed * given.duration // whole, elapsed + phase.duration
            phases.append(phase.model_copy(update={"duration": elapsed * given.duration // whole - start}))
        changes |= {"duration": given.duration, "phases": phases}
    # Mixing from the written form makes the stored profile give the very same numbers again.
    return check_settings(profile.model_copy(update=changes).as_written(), Profile, "The profile")
