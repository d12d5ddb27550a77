"""Turns copies into the rows of one trace, a batch at a time, so that little more than the result is in memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from tracemix.errors import UserError
from tracemix.mixer.arrays import Array, Columns, firsts, largest, ranges, stack, take
from tracemix.mixer.cuts import clip, crossings
from tracemix.mixer.handles import balanced
from tracemix.mixer.ingredient import Ingredient
from tracemix.mixer.names import Labels, Numbers, Slots, as_text
from tracemix.traces.room import check_memory
from tracemix.traces.table import ANCHOR_TYPE, ANCHORS, COLUMNS, KIND_TYPE, MAX_ACTIONS, Ints

BATCH_ROWS = 100_000
BYTES_A_ROW = 70
_TYPES = dict.fromkeys(COLUMNS, np.int64) | {
    **dict.fromkeys(("thread", "resource", "sequence"), np.int32),
    "app": np.int16,
    "kind": np.int8,
    "anchor": np.int8,
}
_COPIED = ("t_ns", "dur_ns", "thread", "kind", "resource", "amount", "offset", "sequence", "anchor")
_NONE, _START, _FOREGROUND, _SCREEN, _IDLE = (
    ANCHORS.index(why) for why in ("", "start", "foreground", "screen", "idle")
)


@dataclass(frozen=True)
class Portion:
    """One app's copies, in the order of `at_ns`. With `share_standing` they take turns on standing connections."""

    app: str
    ingredient: Ingredient
    copies: Columns
    share_standing: bool


@dataclass(frozen=True)
class Poured:
    """`anchored` says of each portion's copies whether any of their rows fitted in."""

    actions: pd.DataFrame
    anchored: list[Array]


def pour(portions: list[Portion], states: Columns, duration_ns: int) -> Poured:
    """Rows for all copies, and for `states`: sequences of one row, whose `app` is a portion's index or -1."""
    pouring = _Pouring(portions, duration_ns)
    starts = np.concatenate([states["t_ns"], *(portion.copies["at_ns"] for portion in portions)])
    sizes = np.concatenate([np.ones_like(states["t_ns"]), *(p.copies["stop"] - p.copies["first"] for p in portions)])
    _check_size(int(sizes.sum()))
    order = np.argsort(starts, kind="stable")
    batch = np.cumsum(sizes[order]) // BATCH_ROWS
    edges = np.unique(np.r_[0, starts[order][1:][np.diff(batch) > 0], duration_ns + 1])

    table = _Table(int(sizes.sum()))
    waiting = table.finish(0)
    for start, end in pairwise(edges.tolist()):
        own = take(states, slice(*np.searchsorted(states["t_ns"], [start, end])))
        rows = stack([waiting, pouring.states(own), *pouring.copies(start, end)])
        order = np.argsort(rows["t_ns"], kind="stable")
        due = np.count_nonzero(rows["t_ns"] < end)
        table.append(rows, order[:due])
        waiting = take(rows, order[due:])
    return Poured(pouring.as_actions(table.finish()), pouring.anchored)


def _check_size(actions: int) -> None:
    remedy = "Shorten the duration, or lower screen_on or the background rates."
    cause = f"duration: the mix is too large to hold, with {actions:,} actions"
    if actions > MAX_ACTIONS:
        raise UserError(cause, f"A trace holds {MAX_ACTIONS:,} at most. {remedy}")
    check_memory(actions * BYTES_A_ROW, cause, remedy)


class _Table:
    """Columns that grow at their end."""

    def __init__(self, capacity: int) -> None:
        # Spare room costs nothing until it is written to.
        self._columns: Columns = {name: np.empty(capacity * 5 // 4, kind) for name, kind in _TYPES.items()}
        self._count = 0

    def append(self, rows: Columns, index: Ints) -> None:
        start, self._count = self._count, self._count + len(index)
        for name, column in self._columns.items():
            if len(column) < self._count:
                self._columns[name] = np.empty(2 * self._count, column.dtype)
                self._columns[name][:start] = column[:start]
            self._columns[name][start : self._count] = rows[name][index]

    def finish(self, count: int | None = None) -> Columns:
        return take(self._columns, slice(self._count if count is None else count))


class _Pouring:
    """What has been handed out so far."""

    def __init__(self, portions: list[Portion], duration_ns: int) -> None:
        self._portions, self._duration_ns = portions, duration_ns
        self._threads, self._sequences = Numbers(), Numbers()
        self._threads.count = 1
        self._labels = Labels([portion.ingredient.resources for portion in portions])
        self._slots = [Slots() for _ in portions]
        self._crossing = [_crossing_rows(portion) for portion in portions]
        self.anchored = [np.zeros(len(portion.copies["at_ns"]), bool) for portion in portions]

    def states(self, states: Columns) -> Columns:
        count = len(states["t_ns"])
        rows = {name: states.get(name, np.zeros(count)).astype(kind) for name, kind in _TYPES.items()}
        rows["app"] += 1
        rows["offset"][:] = -1
        rows["sequence"] = self._sequences.fresh(np.arange(count))
        return rows

    def copies(self, start_ns: int, end_ns: int) -> Iterator[Columns]:
        for app, portion in enumerate(self._portions):
            which = slice(*np.searchsorted(portion.copies["at_ns"], [start_ns, end_ns]))
            if which.stop > which.start:
                yield self._named(app, which)

    def _named(self, app: int, which: slice) -> Columns:
        portion = self._portions[app]
        copies = take(portion.copies, which)
        crossing, bounds = self._crossing[app]
        rows, source = _copied(portion.ingredient, copies, crossing, bounds[:, which], self._duration_ns)
        rows, handles = balanced(rows, source, portion.ingredient, self._labels.numbered(app), portion.share_standing)
        rows = take(rows, np.argsort(rows["t_ns"], kind="stable"))
        copy = rows.pop("copy")

        ends = largest(copy, rows["t_ns"] + rows["dur_ns"], len(copies["at_ns"]))
        self.anchored[app][which] = ends >= 0
        slot = self._slots[app].lease(copies["at_ns"], ends)
        rows["resource"] = self._labels.give(app, handles.resource, handles.own, slot[handles.copy])[rows["resource"]]
        rows["thread"] = self._threads.fresh(_within(copy, rows["thread"]))
        earlier = self._sequences.count
        rows["sequence"] = self._sequences.fresh(_within(copy, rows["sequence"]))
        first = firsts(rows["sequence"] - earlier, self._sequences.count - earlier)
        anchor = np.zeros(len(copy), np.int8)
        anchor[first] = rows["anchor"][first]
        return rows | {"anchor": anchor, "app": np.full(len(copy), app + 1, np.int16)}

    def as_actions(self, rows: Columns) -> pd.DataFrame:
        types = {
            "app": pd.CategoricalDtype(pd.Index(["", *(portion.app for portion in self._portions)], dtype=str)),
            "thread": pd.CategoricalDtype("t" + as_text(np.arange(self._threads.count))),
            "resource": pd.CategoricalDtype(self._labels.names()),
            "kind": KIND_TYPE,
            "anchor": ANCHOR_TYPE,
        }
        texts = {
            name: pd.Categorical.from_codes(rows[name], dtype=kind, validate=False) for name, kind in types.items()
        }
        return pd.DataFrame({name: texts.get(name, rows[name]) for name in COLUMNS}, copy=False)


def _within(copy: Ints, codes: Array) -> Ints:
    keys: Ints = copy * (int(codes.max(initial=0)) + 1) + codes
    return keys


def _crossing_rows(portion: Portion) -> tuple[Ints, Ints]:
    """The rows that are under way where some copy begins, and each copy's range of them."""
    in_front, from_ns = portion.copies["in_front"], portion.copies["from_ns"]
    cuts = np.unique(from_ns[in_front])
    cut, row = crossings(take(portion.ingredient.rows, slice(len(portion.ingredient.cut_ns))), cuts)
    order = np.argsort(cut, kind="stable")
    times = cuts[cut[order]]
    bounds = np.array([np.searchsorted(times, from_ns), np.searchsorted(times, from_ns, side="right")])
    return row[order], bounds * in_front


def _copied(
    ingredient: Ingredient, copies: Columns, crossing: Ints, bounds: Ints, duration_ns: int
) -> tuple[Columns, Ints]:
    """The copies' rows at their times in the cocktail, and the place of each in the ingredient."""
    stock = ingredient.rows
    under_way, its_copy = ranges(bounds[0], bounds[1])
    source, copy = ranges(copies["first"], copies["stop"])
    source, copy = np.r_[crossing[under_way], source], np.r_[its_copy, copy]
    shift = copies["at_ns"] - copies["from_ns"]
    # A reply may come after its visit, but nothing in the background comes after its phase.
    last_ns = np.where(copies["in_front"], duration_ns - shift, copies["until_ns"])
    if (last_ns[copy] < stock["reach_ns"][source]).any():
        begun = stock["lasting"][source] & (stock["t_ns"][source] < last_ns[copy])
        fits = begun | (stock["reach_ns"][source] <= last_ns[copy])
        source, copy = source[fits], copy[fits]

    if (too_late := stock["held"][source] & (stock["t_ns"][source] >= copies["held_until_ns"][copy])).any():
        source, copy = source[~too_late], copy[~too_late]
    rows = {name: stock[name][source] for name in (*_COPIED, "divisible")}
    from_ns, until_ns = copies["from_ns"][copy], np.minimum(copies["until_ns"], last_ns)[copy]
    held = stock["held"][source]
    until_ns[held] = np.minimum(until_ns[held], copies["held_until_ns"][copy[held]])
    outside = (rows["t_ns"] < from_ns) | (rows["t_ns"] + rows["dur_ns"] > until_ns)
    cut = np.flatnonzero(outside & stock["lasting"][source])
    clip(rows, cut, from_ns[cut], until_ns[cut])
    del rows["divisible"]
    rows["t_ns"] += shift[copy]

    # What began before the copy, or with the recording, now begins with the visit or after idleness.
    in_front, anchor = copies["in_front"][copy], rows["anchor"]
    resumed = (in_front | held) & (stock["began_ns"][source] < from_ns)
    lost = resumed | (anchor <= _START) | (anchor == _SCREEN) | (anchor == _FOREGROUND)
    anchor[lost] = np.where(in_front[lost], _FOREGROUND, _IDLE)
    anchor[stock["sampled"][source]] = _NONE
    return rows | {"copy": copy}, source
