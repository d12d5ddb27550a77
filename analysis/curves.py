"""Cumulative curves, and exact distances between two of them."""

from dataclasses import dataclass

import numpy as np

from tracemix.traces.power import Floats
from tracemix.traces.table import Ints

_CHUNK = 1 << 16  # keeps temporaries in the cache, and memory flat
_QUANTILES = 10_000


@dataclass(frozen=True)
class Curve:
    """The amount done by each time: straight between its points, level before and after them."""

    t_ns: Floats
    done: Floats

    @property
    def total(self) -> float:
        return float(self.done[-1])

    def at(self, t_ns: Floats) -> Floats:
        """The curve's values at rising times."""
        first, last = np.searchsorted(self.t_ns, [t_ns[0], t_ns[-1]])
        near = slice(max(first - 1, 0), last + 1)
        return np.interp(t_ns, self.t_ns[near], self.done[near])

    def reaches(self, shares: Floats) -> Floats:
        """When each share (above 0) of the total is first reached."""
        amounts = shares * self.total
        after = np.searchsorted(self.done, amounts).clip(1, len(self.done) - 1)
        part = (amounts - self.done[after - 1]) / (self.done[after] - self.done[after - 1])
        return np.asarray(self.t_ns[after - 1] + part * (self.t_ns[after] - self.t_ns[after - 1]))

    def thinned(self, points: int = 1500) -> "Curve":
        """A curve that looks the same in a plot, with a bounded number of points."""
        if len(self.t_ns) <= points:
            return self
        grid = np.linspace(self.t_ns[0], self.t_ns[-1], points)
        return Curve(grid, self.at(grid))


def cumulative(t_ns: Ints, dur_ns: Ints, amount: Ints) -> Curve:
    """The curve of actions that each do their amount evenly over their duration."""
    count = len(t_ns)
    if not count:
        return Curve(np.zeros(1), np.zeros(1))
    times = np.empty(2 * count)
    times[:count] = t_ns
    np.maximum(dur_ns, 1, out=times[count:])
    times[count:] += t_ns
    order = np.argsort(times, kind="stable")
    times = times[order]
    done = np.empty(2 * count)
    rate, under_way, level, now, kept = 0.0, 0, 0.0, times[0], 0
    for first in range(0, 2 * count, _CHUNK):
        chunk = order[first : first + _CHUNK]
        ends = chunk >= count
        row = chunk - ends * count
        signs = 1 - 2 * ends.astype(np.int64)
        durations, amounts = dur_ns[row], amount[row]
        # An instant is a jump: as a rate it would swamp the slow ones in a running sum.
        instant = durations <= 1
        rates = rate + np.cumsum(np.where(instant, 0, signs * amounts / np.maximum(durations, 1)))
        active = under_way + np.cumsum(signs)
        rates[(active == 0) | (rates < 0)] = 0
        here = times[first : first + _CHUNK]
        steps = np.diff(here, prepend=now) * np.append(rate, rates[:-1])
        values = level + np.cumsum(steps + np.where(instant & ends, amounts, 0))
        rate, under_way, level, now = rates[-1], active[-1], values[-1], here[-1]
        # Only the last point at each time is kept, in place, since a copy would double the memory.
        last = np.append(here[1:] != here[:-1], first + _CHUNK >= 2 * count or times[first + _CHUNK] != now)
        room = slice(kept, kept + int(np.count_nonzero(last)))
        times[room], done[room], kept = here[last], values[last], room.stop
    if level:
        done[:kept] *= float(amount.sum(dtype=np.float64)) / level
    return Curve(times[:kept], done[:kept])


def largest_gap(a: Curve, b: Curve, shift_ns: float = 0, known: Curve | None = None) -> float:
    """The furthest that either curve gets ahead of where the other is `shift_ns` later.

    A sampled curve is true only at its points: pass it as `known` to measure only there.
    """
    gap = 0.0
    for own, other in ((a, b), (b, a)):
        if known is not None and own is not known:
            continue
        for first in range(0, len(own.t_ns), _CHUNK):
            times, done = own.t_ns[first : first + _CHUNK], own.done[first : first + _CHUNK]
            later = other.at(times + shift_ns)
            earlier = other.at(times - shift_ns) if shift_ns else later
            gap = max(gap, float((done - later).max()), float((earlier - done).max()))
    return max(gap, abs(a.total - b.total))


def time_shifts_ns(a: Curve, b: Curve) -> Floats:
    """How much later `b` than `a` reaches each of many evenly spread shares of its own total."""
    shares = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
    return b.reaches(shares) - a.reaches(shares)
