"""Lays out a phase's screen sessions, and the visits to apps inside them."""

from dataclasses import dataclass

import numpy as np

from tracemix.errors import UserError
from tracemix.mixer.arrays import Array, divide
from tracemix.mixer.recipe import Period, Recipe
from tracemix.mixer.seeds import generator
from tracemix.traces.table import Ints
from tracemix.traces.units import SECOND

MAX_VISITS = 200_000
USUAL_SESSION_NS = 180 * SECOND
USUAL_VISIT_NS = 60 * SECOND
SPREAD = 0.6
"""The standard deviation of the logarithm of a visit's length, and of a break's."""


@dataclass(frozen=True)
class Layout:
    """Intervals as (starts, ends). The visits of "" are the screen on with no app."""

    sessions: tuple[Ints, Ints]
    visits: dict[str, tuple[Ints, Ints]]


def lay_out(period: Period, shares: dict[str, float], recorded_ns: dict[str, int], recipe: Recipe) -> Layout:
    """`recorded_ns` is each app's mean stay in the foreground in its trace."""
    none = np.zeros(0, np.int64)
    if not shares:
        return Layout((none, none), {})
    random = generator(recipe.seed, "visits", period.start_ns)
    totals = divide(period.screen_ns, np.array(list(shares.values()))).tolist()
    session_ns = period.session_ns or USUAL_SESSION_NS
    counts = []
    for name, total in zip(shares, totals, strict=True):
        asked = period.uses[name].visit_ns if name else None
        usual = min(recorded_ns.get(name, USUAL_VISIT_NS), session_ns, total // 3 if len(shares) > 1 else total)
        counts.append(max(1, round(total / (asked or max(usual, SECOND)))))
    if sum(counts) > len(counts) + MAX_VISITS * period.duration_ns / recipe.duration_ns:
        raise UserError(
            f"{period.key}duration: the mix is too large to hold, with {sum(counts):,} visits",
            "Shorten the duration, or lengthen `visit`.",
        )

    app = _order(np.array(counts), random)
    lengths = np.zeros(len(app), np.int64)
    for index, (total, count) in enumerate(zip(totals, counts, strict=True)):
        lengths[app == index] = divide(total, random.lognormal(0, SPREAD, count))
    breaks = _breaks(period, app, random)
    ends = period.start_ns + np.cumsum(lengths + breaks[:-1])
    starts = ends - lengths
    parted = breaks[1:-1] > 0
    sessions = starts[np.r_[True, parted]], ends[np.r_[parted, True]]

    anew = parted | (app[1:] != app[:-1])
    starts, ends, app = starts[np.r_[True, anew]], ends[np.r_[anew, True]], app[np.r_[True, anew]]
    own = {name: (app == index) & (ends > starts) for index, name in enumerate(shares)}
    return Layout(sessions, {name: (starts[mine], ends[mine]) for name, mine in own.items()})


def _order(counts: Ints, random: np.random.RandomState) -> Array:
    """A random order of visits in which an app follows itself as seldom as can be."""
    most = int(counts.argmax())
    others = np.repeat(np.arange(len(counts)), np.where(np.arange(len(counts)) == most, 0, counts))
    random.shuffle(others)
    if len(others) < counts[most] - 1:
        places = 1 + np.sort(random.permutation(counts[most] - 1)[: len(others)])
        return np.insert(np.full(counts[most], most), places, others)
    left, order = counts.copy(), [-1]
    for remaining, draw in zip(range(counts.sum(), 0, -1), random.random_sample(counts.sum()), strict=True):
        chosen = int(left.argmax())
        if 2 * left[chosen] <= remaining:
            weights = np.where(np.arange(len(left)) == order[-1], 0, left).cumsum()
            chosen = int(weights.searchsorted(draw * weights[-1], side="right"))
        left[chosen] -= 1
        order.append(chosen)
    return np.array(order[1:])


def _breaks(period: Period, app: Array, random: np.random.RandomState) -> Ints:
    """The time with the screen off before each visit, and after the last."""
    breaks = np.zeros(len(app) + 1, np.int64)
    dark_ns = period.duration_ns - period.screen_ns
    if not dark_ns:
        return breaks
    repeats = app[1:] == app[:-1]
    sessions = round(period.screen_ns / (period.session_ns or USUAL_SESSION_NS))
    if not period.session_ns and any(use.visit_ns for use in period.uses.values()):
        sessions = max(sessions, int(repeats.sum()) + 1)
    # Two visits to one app in a row are two only if the screen goes off between them.
    places = 1 + np.argsort(random.random_sample(len(repeats)) - repeats, kind="stable")[: max(sessions - 1, 0)]
    lengths = divide(dark_ns, random.lognormal(0, SPREAD, len(places) + 1))
    breaks[places] = lengths[1:]
    breaks[0] = round(lengths[0] * random.random_sample())
    breaks[-1] = lengths[0] - breaks[0]
    return breaks
