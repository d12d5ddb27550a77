"""Resolves a profile into a recipe: its apps, and for each phase what every one of them does."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import count
from pathlib import PurePath

from tracemix.errors import UserError, suggest
from tracemix.mixer.profile import MAX_APPS, App, Phase, Profile
from tracemix.traces.units import exact_duration

SHARE_TOLERANCE = 0.0101


@dataclass(frozen=True)
class Use:
    """What one app does in one phase. `key` is where the profile says so."""

    key: str
    share: float | None
    visit_ns: int | None
    per_second: float | None


@dataclass(frozen=True)
class Period:
    """A phase with every inherited value filled in. `key` starts the names of its keys."""

    key: str
    name: str
    start_ns: int
    duration_ns: int
    screen_on: float
    session_ns: int | None
    brightness: int | None
    no_app: float
    uses: dict[str, Use]

    @property
    def screen_ns(self) -> int:
        return round(self.duration_ns * self.screen_on)


@dataclass(frozen=True)
class Recipe:
    """`apps` holds, by name, the key and the entry that give each app its trace."""

    seed: int
    apps: dict[str, tuple[str, App]]
    periods: list[Period]

    @property
    def duration_ns(self) -> int:
        return sum(period.duration_ns for period in self.periods)


def resolve(profile: Profile) -> Recipe:
    _check_duration(profile)
    apps: dict[str, tuple[str, App]] = {}
    usual = {}
    for number, app in enumerate(profile.apps, 1):
        key = f"apps[{number}]"
        usual[_add(apps, key, app)] = Use(key, app.share, app.visit, app.background)

    periods, start = [], 0
    for number, phase in enumerate(profile.phases or [Phase.model_construct(duration=profile.duration)], 1):
        key = f"phases[{number}]." if profile.phases else ""
        own_shares = phase.no_app is not None or any(app.share is not None for app in phase.apps)
        periods.append(
            Period(
                key=key,
                name=phase.name or (f"phase {number}" if profile.phases else ""),
                start_ns=start,
                duration_ns=phase.duration,
                screen_on=next(share for share in (phase.screen_on, profile.screen_on, 1.0) if share is not None),
                session_ns=phase.session or profile.session,
                brightness=phase.brightness or profile.brightness,
                no_app=(phase.no_app if own_shares else profile.no_app) or 0.0,
                uses=_uses(phase, key, usual, own_shares, apps),
            )
        )
        start += phase.duration
    if not apps and not any(period.no_app or not period.screen_on for period in periods):
        raise UserError("the key 'apps' is missing", "List at least one app, as in `- trace: maps`.")
    return Recipe(profile.seed, apps, periods)


def _check_duration(profile: Profile) -> None:
    whole = sum(phase.duration for phase in profile.phases)
    if not whole and not profile.duration:
        raise UserError("the key 'duration' is missing", "Add for example `duration: 1h`.")
    if whole and profile.duration not in (None, whole):
        raise UserError(
            f"duration: the phases last {exact_duration(whole)} in all",
            "Remove this key, or change the durations of the phases.",
        )


def _add(apps: dict[str, tuple[str, App]], key: str, app: App) -> str:
    if app.trace is None:
        if app.name and apps and key.startswith("phases"):
            raise UserError(f"{key}.name: no app is called '{app.name}'", suggest(app.name, apps))
        raise UserError(f"the key '{key}.trace' is missing", "Name a trace, an app model or a library workload.")
    if app.name in apps:
        raise UserError(f"{key}.name: two apps are called '{app.name}'", "Give each a name of its own.")
    if len(apps) >= MAX_APPS:
        raise UserError(f"{key}: a profile holds {MAX_APPS} apps at most", "Leave out the least used.")
    stem = PurePath(app.trace).stem
    name = app.name or next(name for n in count(1) if (name := stem if n == 1 else f"{stem}-{n}") not in apps)
    apps[name] = (key, app)
    return name


def _uses(
    phase: Phase, prefix: str, usual: dict[str, Use], own_shares: bool, apps: dict[str, tuple[str, App]]
) -> dict[str, Use]:
    uses = {name: replace(use, share=None) if own_shares else use for name, use in usual.items()}
    listed = set()
    for number, app in enumerate(phase.apps, 1):
        key = f"{prefix}apps[{number}]"
        name = _known(apps, key, app) or _add(apps, key, app)
        if name in listed:
            raise UserError(f"{key}: '{name}' is listed twice in this phase", "Keep one, or give each a `name`.")
        listed.add(name)
        before = uses.get(name, Use(key, None, None, None))
        uses[name] = Use(
            key,
            app.share if own_shares else before.share,
            app.visit or before.visit_ns,
            before.per_second if app.background is None else app.background,
        )
    return uses


def _known(apps: dict[str, tuple[str, App]], key: str, app: App) -> str | None:
    """The name of the earlier app that a phase's entry means."""
    for name, (first_key, first) in apps.items():
        same = app.trace in (None, first.trace) and app.scale in (None, first.scale)
        if app.name == name and not same:
            raise UserError(
                f"{key}: '{name}' has another trace or scale in {first_key}", "Give this one a `name` of its own."
            )
        if same and (app.name == name or (app.trace and not app.name)):
            return name
    return None


def shares(period: Period, can_show: Collection[str]) -> dict[str, float]:
    """Each app's share of the screen-on time; "" is no app. Where none is given, those that can show share alike."""
    if not period.screen_ns:
        return {}
    given = {name: use.share for name, use in period.uses.items() if use.share is not None}
    if not given:
        able = [name for name in period.uses if name in can_show]
        given = {name: (1 - period.no_app) / len(able) for name in able} or {"": 1.0}
    given.setdefault("", period.no_app)
    total = sum(given.values())
    if abs(total - 1) > SHARE_TOLERANCE:
        rest = ", or give the rest to `no_app`" if total < 1 else ""
        raise UserError(
            f"{period.key}apps: the shares add up to {total * 100:.4g}%",
            f"Change `share` so that they make 100% of the screen-on time{rest}.",
        )
    for name, share in given.items():
        if name and share and name not in can_show:
            raise UserError(
                f"{period.uses[name].key}.share: '{name}' was never in the foreground in its trace",
                "Remove its share so that it runs in the background only, or record it in use.",
            )
    return {name: share / total for name, share in given.items() if share}
