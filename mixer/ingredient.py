"""Prepares a trace for mixing: its foreground as time to cut from, its background as whole sequences."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tracemix.mixer.arrays import FOREVER, Columns, columns_of, firsts, largest, take
from tracemix.mixer.cuts import leaders, split
from tracemix.mixer.intervals import foreground_stays, time_inside
from tracemix.traces.events import unasked_data, with_sequences
from tracemix.traces.events.rows import latest, shifted
from tracemix.traces.labels import anonymise
from tracemix.traces.table import ANCHORS, STATE_KINDS, Ints, Mask, Trace, of_kind
from tracemix.traces.units import SECOND

SPILL_NS = 5 * SECOND
"""A sequence's work this near to a stay in the foreground is the app's opening or leaving, and part of the stay."""
LEAST_BACKGROUND_NS = 10 * SECOND
HELD_NS = 30 * SECOND
"""A longer state, such as a tracker's location request, is held beside the work and is no part of one waking."""


@dataclass(frozen=True)
class Background:
    """The background sequences. Sequence i is rows `bounds[i]` to `bounds[i + 1]` of the ingredient."""

    bounds: Ints
    start_ns: Ints
    span_ns: Ints
    """From its start to the end of its last action other than CPU."""
    gap_ns: Ints
    """The background time to the next one; from the last, round to the first."""
    held: Ints
    """The rows that are held states."""
    held_ns: tuple[Ints, Ints]
    lead: Ints
    """The last sequence up to this one that begins while no state is held."""

    def __len__(self) -> int:
        return len(self.start_ns)

    @property
    def per_second(self) -> float:
        return len(self) * SECOND / int(self.gap_ns.sum()) if len(self) else 0.0

    @property
    def continuous(self) -> bool:
        return bool(2 * self.span_ns.sum() > self.gap_ns.sum())


@dataclass(frozen=True)
class Ingredient:
    """`rows` holds the foreground in the order of `cut_ns`, then the background.

    Beside a trace's columns, a row has `lasting` (a cut clips it), `divisible` (and its amount too), `held`,
    `reach_ns` (the end of the exchange that it is in), `began_ns` (the start of its sequence) and `opened` (the row
    that opened its file or connection, or -1). Every row has its sequence's `anchor`.
    """

    rows: Columns
    cut_ns: Ints
    stays: tuple[Ints, Ints]
    background: Background
    resources: "pd.Index[str]"
    kept_open: Mask
    """For each resource, whether it is a connection that must stand open, since pushes arrive on it."""


def prepare(trace: Trace) -> Ingredient:
    starts, ends = foreground_stays(trace)
    trace = anonymise(with_sequences(trace))
    rows = _rows(trace)
    rows = take(rows, ~of_kind(rows["kind"], "screen", "foreground"))
    starts = _with_openings(rows, starts, ends)
    rows = split(rows, np.unique(np.r_[starts, ends]))

    unasked = rows.pop("unasked")
    leader = leaders(rows, unasked)
    end = rows["t_ns"] + rows["dur_ns"]
    rows["reach_ns"] = largest(leader, end, len(leader))[leader]
    rows["held"] = of_kind(rows["kind"], *STATE_KINDS) & ~rows["sampled"] & (rows["dur_ns"] > HELD_NS)
    kept_open = np.bincount(rows["resource"][unasked], minlength=len(trace.names("resource"))) > 0

    t, began, sequence = (rows[name][leader] for name in ("t_ns", "began_ns", "sequence"))
    stay = np.searchsorted(starts, t, side="right")
    stay_end = np.r_[-FOREVER, ends][stay]
    leaving = (began < stay_end) & (end[leader] <= stay_end + SPILL_NS)
    in_front = (t < stay_end) | leaving | (stay_end == trace.meta.duration_ns)
    front, back = np.flatnonzero(in_front), np.flatnonzero(~in_front)
    cut_ns = np.minimum(t, stay_end - 1)[front]
    by_cut = np.argsort(cut_ns, kind="stable")
    piece = pd.factorize(sequence[back].astype(np.int64) * (len(starts) + 1) + stay[back])[0]
    order = np.r_[front[by_cut], back[np.argsort(piece, kind="stable")]]

    opened = _openings(rows)
    _pin_offsets(rows, opened < 0)
    _set_samples_apart(rows)
    rows = take(rows, order)
    rows["opened"] = np.r_[np.argsort(order, kind="stable"), -1][opened[order]]
    bounds = len(front) + np.r_[0, np.cumsum(np.bincount(piece))]
    background = _background(rows, bounds, (starts, ends), trace.meta.duration_ns)
    return Ingredient(rows, cut_ns[by_cut], (starts, ends), background, trace.names("resource"), kept_open)


def _rows(trace: Trace) -> Columns:
    rows = columns_of(trace)
    sequence, names = pd.factorize(rows["sequence"])
    first = firsts(sequence, len(names))[sequence]
    sampled = trace.is_sampled()
    anchor = rows["anchor"][first]
    net = np.flatnonzero(trace.is_kind("net_connect", "net_send", "net_recv") & ~sampled)
    opens_traffic = np.zeros(len(trace), bool)
    opens_traffic[net[~pd.Index(sequence[net]).duplicated()]] = True
    pushed = opens_traffic & trace.is_kind("net_recv") & (anchor == ANCHORS.index("push"))
    return rows | {
        "sequence": sequence.astype(np.int32),
        "anchor": anchor,
        "began_ns": rows["t_ns"][first],
        "lasting": sampled | trace.is_kind("cpu", *STATE_KINDS),
        "divisible": trace.is_kind("cpu", "frames") | (sampled & ~trace.is_kind(*STATE_KINDS)),
        "sampled": sampled,
        "unasked": unasked_data(trace) | pushed,
    }


def _pin_offsets(rows: Columns, never_opened: Mask) -> None:
    """With no open to rewind it, each copy would go on where the last left off, and the dummy file would grow."""
    which = np.flatnonzero(
        of_kind(rows["kind"], "file_read", "file_write") & never_opened & (rows["offset"] < 0) & ~rows["sampled"]
    )
    amount = pd.Series(rows["amount"][which])
    rows["offset"][which] = amount.groupby([rows["resource"][which], rows["kind"][which]]).cumsum() - amount


def _set_samples_apart(rows: Columns) -> None:
    """A sample is never an anchor, so it must not be the first row that a cut leaves of a sequence."""
    rows["sequence"][rows["sampled"]] = rows["sequence"].max(initial=0) + 1


def _with_openings(rows: Columns, starts: Ints, ends: Ints) -> Ints:
    """The starts of the stays, moved back to the start of a sequence that leads into them."""
    stay = np.searchsorted(starts, rows["t_ns"], side="right") - 1
    inside = np.flatnonzero((rows["t_ns"] < np.r_[ends, -1][stay]) & ~rows["sampled"])
    lead = starts[stay[inside]] - rows["began_ns"][inside]
    earlier = largest(stay[inside], np.where(lead <= SPILL_NS, lead, 0), len(starts)).clip(0)
    moved: Ints = np.maximum(starts - earlier, np.r_[0, ends][:-1])
    return moved


def _openings(rows: Columns) -> Ints:
    """For each row, the last row up to it that opened its resource, or -1."""
    opens = np.where(of_kind(rows["kind"], "file_open", "net_connect"), np.arange(len(rows["kind"])), -1)
    return np.asarray(pd.Series(opens).groupby(rows["resource"], sort=False).cummax(), np.int64)


def _background(rows: Columns, bounds: Ints, stays: tuple[Ints, Ints], duration_ns: int) -> Background:
    start = rows["t_ns"][bounds[:-1]]
    reach = np.maximum.reduceat(np.where(of_kind(rows["kind"], "cpu"), 0, rows["reach_ns"]), bounds[:-1])
    position = start - time_inside(*stays, start)
    # A moment of background at the edge of a recording would make for a wild rate.
    whole = max(duration_ns - int((stays[1] - stays[0]).sum()), min(duration_ns, LEAST_BACKGROUND_NS))
    gaps = np.diff(position, append=position[:1] + whole)
    held = bounds[0] + np.flatnonzero(rows["held"][bounds[0] :])
    held_ns = rows["t_ns"][held], rows["reach_ns"][held]
    held_until = largest(np.searchsorted(bounds, held, side="right") - 1, held_ns[1], len(start))
    lead = latest(start >= shifted(np.maximum.accumulate(held_until), 0)).astype(np.int64)
    return Background(bounds, start, np.maximum(reach - start, 0), np.maximum(gaps, 1), held, held_ns, lead)
