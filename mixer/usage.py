"""Measures how a phone was used, from the trace of its battery history."""

from dataclasses import dataclass

import numpy as np

from tracemix.errors import UserError
from tracemix.mixer.blend import mean_brightness
from tracemix.mixer.intervals import intersection, intervals
from tracemix.traces.events import with_sequences
from tracemix.traces.events.rows import covered
from tracemix.traces.table import Trace
from tracemix.traces.units import SECOND

OTHERS = "other apps"
MOST_APPS = 60
LEAST_SHARE = 0.005
LEAST_WAKINGS = 0.02


@dataclass(frozen=True)
class AppUse:
    name: str
    shown_ns: int
    visits: int
    wakings: int
    """Its sequences that began in the background."""


@dataclass(frozen=True)
class Usage:
    duration_ns: int
    screen_ns: int
    sessions: int
    brightness: int
    apps: list[AppUse]


def usage_of(history: Trace) -> Usage:
    if "screen" not in history.meta.sources:
        raise UserError(
            "It does not tell when the screen was on", "Give the output of `adb shell dumpsys batterystats`."
        )
    if history.meta.duration_ns < SECOND:
        raise UserError(
            "The history is empty", "Use the phone unplugged for some hours: charging it full resets the history."
        )
    screen = intervals(history, history.is_kind("screen"))
    history = with_sequences(history)
    wakes = (history.codes("anchor") > 0) & ~history.is_kind("screen", "foreground")
    on_top = history.is_kind("foreground")
    apps = []
    for code, name in enumerate(history.names("app")):
        own = history.codes("app") == code
        starts, ends = intersection(intervals(history, own & on_top), screen)
        wakings = np.count_nonzero(~covered(starts, ends, history.ints("t_ns")[own & wakes]))
        if name and (len(starts) or wakings):
            apps.append(AppUse(name, int((ends - starts).sum()), len(starts), int(wakings)))
    screen_ns = int((screen[1] - screen[0]).sum())
    return Usage(
        history.meta.duration_ns, screen_ns, len(screen[0]), mean_brightness([history]), _main(apps, screen_ns)
    )


def _main(apps: list[AppUse], screen_ns: int) -> list[AppUse]:
    """The apps that matter, most used first, and all others as one."""
    wakings = sum(app.wakings for app in apps)
    apps = sorted(apps, key=lambda app: (-app.shown_ns, -app.wakings, app.name))
    main = [app for app in apps if app.shown_ns > LEAST_SHARE * screen_ns or app.wakings > LEAST_WAKINGS * wakings]
    main = main[:MOST_APPS]
    rest = [(app.shown_ns, app.visits, app.wakings) for app in apps if app not in main]
    return [*main, AppUse(OTHERS, *map(sum, zip(*rest, strict=True)))] if rest else main
