"""Chooses the copies of an ingredient: which of its rows go where in the cocktail."""

import numpy as np

from tracemix.errors import UserError
from tracemix.mixer.arrays import FOREVER, Array, Columns, ranges, take
from tracemix.mixer.ingredient import Background, Ingredient
from tracemix.mixer.intervals import time_inside
from tracemix.mixer.recipe import Period
from tracemix.traces.table import Ints
from tracemix.traces.units import SECOND

MAX_COPIES = 2_000_000
LONGEST_FITTED_NS = 30 * SECOND


def check_copies(count: float, key: str, remedy: str) -> None:
    if count > MAX_COPIES:
        cause = f"{key}: the mix is too large to hold, with {count:,.0f} copies of parts of traces"
        raise UserError(cause, f"The limit is {MAX_COPIES:,}. {remedy}")


def excerpts(ingredient: Ingredient, start_ns: Array, end_ns: Array, at_ns: Array) -> Columns:
    """Copies of the foreground between the given times of the recording.

    A copy holds the rows `first` to `stop`, clips at `from_ns` and `until_ns`, and begins at `at_ns`. Its held states
    also end at `held_until_ns`.
    """
    return {
        "first": np.searchsorted(ingredient.cut_ns, start_ns),
        "stop": np.searchsorted(ingredient.cut_ns, end_ns),
        "from_ns": start_ns,
        "until_ns": np.where(np.isin(end_ns, ingredient.stays[1]), FOREVER, end_ns),
        "held_until_ns": np.full(len(at_ns), FOREVER),
        "at_ns": at_ns,
        "in_front": np.ones(len(at_ns), bool),
    }


def foreground_copies(ingredient: Ingredient, starts: Ints, ends: Ints) -> Columns:
    """Each visit goes on where the last one stopped, so that all parts of the recording weigh the same."""
    stay_starts, stay_ends = ingredient.stays
    visit_edges, stay_edges = np.r_[0, np.cumsum(ends - starts)], np.r_[0, np.cumsum(stay_ends - stay_starts)]
    needed, recorded = int(visit_edges[-1]), max(int(stay_edges[-1]), 1)
    check_copies(needed / recorded * len(stay_starts), "duration", "Shorten it, or use longer traces.")
    wraps = (np.arange(0, needed, recorded)[:, None] + stay_edges[:-1]).ravel()
    edges = np.union1d(visit_edges, wraps[wraps < needed])
    played, position = edges[:-1], edges[:-1] % recorded
    visit = np.searchsorted(visit_edges, played, side="right") - 1
    stay = np.searchsorted(stay_edges, position, side="right") - 1
    start = stay_starts[stay] + position - stay_edges[stay]
    return excerpts(ingredient, start, start + np.diff(edges), starts[visit] + played - visit_edges[visit])


def background_copies(
    background: Background, name: str, period: Period, visits: tuple[Ints, Ints], random: np.random.RandomState
) -> tuple[Columns, Columns, float]:
    """Sequences in the recorded order and rhythm, outside the app's own visits; their held states, as they go on after
    each visit; and how many sequences were asked for.
    """
    use = period.uses[name]
    if use.per_second and not len(background):
        raise UserError(
            f"{use.key}.background: '{name}' has no background sequences to draw from",
            "Remove this key, or record the app in the background. A trace without the foreground state counts as "
            "all foreground.",
        )
    starts, ends = visits[0] - period.start_ns, visits[1] - period.start_ns
    room = period.duration_ns - int((ends - starts).sum())
    if use.per_second is None:
        asked = background.per_second * room / SECOND
    else:
        asked = use.per_second * period.duration_ns / SECOND
        if 10 * room < period.duration_ns:
            starts, ends, room = starts[:0], ends[:0], period.duration_ns
    check_copies(asked, f"{use.key}.background", "Lower the rate, or shorten the duration.")

    as_recorded = use.per_second is None and background.continuous
    chosen, position = (
        _unstretched(background, asked, room, random) if as_recorded else _fitted(background, asked, room, random)
    )
    # A position counts only the time outside the visits. Each visit is a stop on that clock, as is the phase's end.
    stops = np.r_[starts - time_inside(starts, ends, starts), room]
    passed = np.searchsorted(stops[:-1], position, side="right")
    shift = position - background.start_ns[chosen]
    bounds, at_ns = background.bounds, period.start_ns + position + np.r_[0, np.cumsum(ends - starts)][passed]
    sequences = _behind(bounds[chosen], bounds[chosen + 1], position - shift, stops[passed] - shift, at_ns)
    held = _resumed(background, sequences, shift, passed, stops, period.start_ns + ends)
    return _until_its_end(sequences, period), _until_its_end(held, period), asked


def _behind(first: Ints, stop: Ints, from_ns: Ints, held_until_ns: Ints, at_ns: Ints) -> Columns:
    return {
        "first": first,
        "stop": stop,
        "from_ns": from_ns,
        "held_until_ns": held_until_ns,
        "at_ns": at_ns,
        "in_front": np.zeros(len(first), bool),
    }


def _until_its_end(copies: Columns, period: Period) -> Columns:
    return copies | {"until_ns": copies["from_ns"] + period.start_ns + period.duration_ns - copies["at_ns"]}


def _resumed(
    background: Background, sequences: Columns, shift: Ints, passed: Ints, stops: Ints, visit_ends: Ints
) -> Columns:
    """A copy of each held state for every visit that interrupts it."""
    held, copy = ranges(*(np.searchsorted(background.held, sequences[edge]) for edge in ("first", "stop")))
    begin, end = (edge[held] + shift[copy] for edge in background.held_ns)
    first = np.maximum(passed[copy], np.searchsorted(stops, begin, side="right") - 1)
    last = np.maximum(first, np.searchsorted(stops[:-1], end))
    check_copies(int((last - first).sum()), "duration", "Shorten it, or lower the background rates.")
    visit, state = ranges(first, last)
    row, moved = background.held[held[state]], shift[copy[state]]
    copies = _behind(row, row + 1, stops[visit] - moved, stops[visit + 1] - moved, visit_ends[visit])
    return take(copies, stops[visit + 1] > stops[visit])


def _in_turn(background: Background, count: int, random: np.random.RandomState) -> Ints:
    """From a random sequence on. Work that ran under a held state never comes without it."""
    if not len(background):
        return np.zeros(0, np.int64)
    turn: Ints = (background.lead[random.randint(len(background))] + np.arange(count)) % len(background)
    return turn


def _fitted(background: Background, asked: float, room: int, random: np.random.RandomState) -> tuple[Ints, Ints]:
    """The nearest whole number of sequences, with their gaps stretched to fill the room."""
    chosen = _in_turn(background, int(asked + 0.5), random)
    if not len(chosen):
        return chosen, chosen
    gaps, spans = background.gap_ns[chosen].astype(float), background.span_ns[chosen]
    gaps *= room / gaps.sum()
    position = np.cumsum(gaps) - gaps + random.random_sample() * max(gaps[-1] - spans[-1], 0)
    last_start = room - 1 - np.where(spans <= LONGEST_FITTED_NS, spans, 0)
    return chosen, np.minimum(position.astype(np.int64), last_start).clip(0)


def _unstretched(background: Background, asked: float, room: int, random: np.random.RandomState) -> tuple[Ints, Ints]:
    """Work that hardly pauses, such as playback, runs on as recorded until the room is used up."""
    chosen = _in_turn(background, int(asked) + len(background), random)
    position = np.cumsum(background.gap_ns[chosen]) - background.gap_ns[chosen]
    return chosen[position < room], position[position < room]
