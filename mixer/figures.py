"""Asked against achieved, with the reason wherever a mix could not meet its profile."""

from collections.abc import Iterator
from dataclasses import dataclass

from tracemix.mixer.profile import HOUR
from tracemix.mixer.recipe import Period
from tracemix.mixer.visits import Layout
from tracemix.traces.table import Ints
from tracemix.traces.units import SECOND

SHARE_POINTS = 1.0
RATE_ERROR = 0.02
LENGTH_ERROR = 0.1


@dataclass(frozen=True)
class Figure:
    """`key` is the profile's key, and `unit` is "%", "s" or "/h". `why` is empty where the figure was met."""

    phase: str
    app: str
    key: str
    unit: str
    asked: float
    achieved: float
    met: bool
    why: str


def screen_figures(period: Period, shares: dict[str, float], layout: Layout) -> Iterator[Figure]:
    on_ns, sessions = _total(layout.sessions), len(layout.sessions[0])
    yield _share(period, "", "screen_on", period.screen_on, on_ns / period.duration_ns)
    if period.session_ns and sessions:
        why = "the screen-on time holds only a whole number of sessions"
        if period.screen_on == 1:
            why = "the screen is always on"
        elif sessions < round(on_ns / period.session_ns):
            why = "a session holds at least one visit, so shorten `visit`"
        yield _length(period, "", "session", period.session_ns, on_ns / sessions, why)
    for name, share in shares.items():
        visits = layout.visits[name]
        yield _share(period, name, "share" if name else "no_app", share, _total(visits) / on_ns)
        if name and (visit_ns := period.uses[name].visit_ns) and len(visits[0]):
            why = "its time holds only a whole number of visits"
            if len(visits[0]) < round(_total(visits) / visit_ns):
                why = "too few other visits or screen sessions come between its visits"
            yield _length(period, name, "visit", visit_ns, _total(visits) / len(visits[0]), why)


def background_figure(period: Period, name: str, asked: float, placed: int, fitted: int) -> Figure:
    """Of the `asked` sequences, `placed` were placed and `fitted` lie inside the cocktail."""
    met = abs(fitted - asked) <= RATE_ERROR * asked
    why = f"that is {asked:.3g} sequences, and only whole ones can be mixed; lengthen the duration"
    if fitted < placed:
        why = f"the replies of {placed - fitted} would come after the end"
    elif abs(placed - asked) > 1:
        why = "its work hardly pauses, so it keeps its recorded times"
    hours = period.duration_ns / HOUR
    return Figure(period.name, name, "background", "/h", asked / hours, fitted / hours, met, "" if met else why)


def _total(intervals: tuple[Ints, Ints]) -> int:
    return int((intervals[1] - intervals[0]).sum())


def _share(period: Period, app: str, key: str, asked: float, achieved: float) -> Figure:
    met = abs(achieved - asked) * 100 <= SHARE_POINTS
    return Figure(period.name, app, key, "%", asked * 100, achieved * 100, met, "" if met else "the phase is too short")


def _length(period: Period, app: str, key: str, asked_ns: int, achieved_ns: float, why: str) -> Figure:
    met = abs(achieved_ns - asked_ns) <= LENGTH_ERROR * asked_ns
    return Figure(period.name, app, key, "s", asked_ns / SECOND, achieved_ns / SECOND, met, "" if met else why)
