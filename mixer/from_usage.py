"""Writes a phone's use as a profile, with library workloads standing in for its apps."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import yaml

from tracemix.errors import UserError
from tracemix.mixer.profile import HOUR
from tracemix.mixer.usage import AppUse, Usage
from tracemix.traces.units import SECOND

_LOOKS_LIKE = {
    "mail": r"mail|outlook|\.gm$|fsck\.k9|thunderbird",
    "maps": r"map|naviga|waze|uber|lyft|osmand|citymapper",
    "messaging": r"messag|messeng|mms|sms|whatsapp|telegram|viber|tencent\.mm|qq$|\.orca|discord|slack|chat|talk",
    "streaming": r"youtube|music|spotify|netflix|video|player|podcast|twitch|radio|bili|aweme|\btv\b|vlc",
    "photos": r"photo|camera|gallery|instagram|pinterest",
}
_HEADER = """\
# Shares, lengths and rates come from a phone's battery history.
# The history does not hold the work itself, so each `trace` is a STAND-IN from the library,
# guessed from the app's name. Put your own recording of the app in its place.
"""
PARTIAL_WAKINGS = (
    "Background rates are lower bounds: this history names no alarms, and only some holders of wake locks."
)


def profile_of(usage: Usage, can_show: Collection[str], can_wake: Collection[str]) -> dict[str, Any]:
    """`can_show` and `can_wake` are the library's workloads that have a foreground, and a background."""
    profile: dict[str, Any] = {
        "duration": _length(usage.duration_ns),
        "seed": 1,
        "screen_on": _percent(usage.screen_ns / usage.duration_ns),
    }
    shown_ns = sum(app.shown_ns for app in usage.apps)
    # With a split screen, two apps are on top at once.
    whole_ns = max(usage.screen_ns, shown_ns)
    if 0 < usage.screen_ns < usage.duration_ns:
        profile["session"] = _length(usage.screen_ns / usage.sessions)
    if usage.brightness:
        profile["brightness"] = usage.brightness
    if whole_ns > shown_ns:
        profile["no_app"] = _percent(1 - shown_ns / whole_ns)
    apps = [entry for app in usage.apps for entry in _entries(app, whole_ns, usage.duration_ns, can_show, can_wake)]
    return profile | {"apps": apps}


def as_yaml(profile: dict[str, Any], notes: Sequence[str]) -> str:
    comments = "".join(f"# {' '.join(note.split())}\n" for note in notes)
    return _HEADER + comments + yaml.safe_dump(profile, sort_keys=False, allow_unicode=True)


def _entries(
    app: AppUse, screen_ns: int, duration_ns: int, can_show: Collection[str], can_wake: Collection[str]
) -> Iterator[dict[str, str]]:
    """One entry, or two where the stand-in for its foreground has no background."""
    guess = next((name for name, look in _LOOKS_LIKE.items() if re.search(look, app.name.lower())), "")
    rate = f"{_digits(app.wakings * HOUR / duration_ns)}/h"
    name = app.name
    if app.shown_ns:
        trace = _first_of([guess, "browsing"], can_show)
        use = {"share": _percent(app.shown_ns / screen_ns), "visit": _length(app.shown_ns / app.visits)}
        yield {"name": name, "trace": trace, **use, "background": rate if trace in can_wake else "0/h"}
        if trace in can_wake:
            return
        name += " (background)"
    if app.wakings:
        yield {"name": name, "trace": _first_of([guess, "messaging"], can_wake), "background": rate}


def _first_of(preferred: list[str], able: Collection[str]) -> str:
    for name in (*preferred, *able):
        if name in able:
            return name
    raise UserError("The library has no workload that can stand in for an app", "Install tracemix again.")


def _digits(number: float) -> str:
    return f"{float(f'{number:.4g}'):.12g}"


def _percent(share: float) -> str:
    return f"{_digits(share * 100)}%"


def _length(ns: float) -> str:
    if ns < 100 * SECOND:
        return f"{max(round(ns / SECOND, 2), 0.01):g}s"
    minutes, seconds = divmod(round(ns / SECOND), 60)
    return "".join(
        f"{count}{unit}" for count, unit in ((minutes // 60, "h"), (minutes % 60, "min"), (seconds, "s")) if count
    )
