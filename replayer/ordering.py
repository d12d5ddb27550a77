"""Which earlier actions each action waits for. Every wait points to an earlier row, so a replay cannot deadlock."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from tracemix.replayer.groups import (
    NONE,
    Numbers,
    Rows,
    dense,
    in_pieces,
    last_before,
    pack,
    pick,
    rows_of,
    stable_order,
    whole_groups,
)
from tracemix.replayer.workload import Work
from tracemix.traces.arrays import starts_group
from tracemix.traces.table import FILE_KINDS, KIND_CODE, Ints, Mask, of_kind

# An action that ended this long before a thread woke, or a tenth of the thread's idle time, is taken as its waker.
WAKE_WINDOW_NS = 2_000_000

Waits = tuple[Numbers, Numbers]
"""Actions that wait, and the ones that they wait for (or NONE)."""


class Endings:
    """Finds the action of a group that ended last before a given moment."""

    def __init__(self, work: Work) -> None:
        self._by_end = np.argsort(work.end, kind="stable").astype(np.int32)
        self._ends = work.end[self._by_end]
        # Among equal times the table's order decides, so an action of no duration never waits for itself.
        seen_from = np.maximum(self._by_end + 1, np.searchsorted(work.start, self._ends))
        self.before_action = np.cumsum(np.bincount(seen_from, minlength=len(work) + 1)[: len(work)], dtype=np.int32)

    def before_time(self, times: Ints) -> Numbers:
        return np.searchsorted(self._ends, times, side="right")

    def finder(self, group: Numbers) -> Callable[[Numbers, Numbers], Numbers]:
        """Gives, for each wanted group, its last among the first so many actions to end. Group NONE takes no part."""
        by_end = group[self._by_end]
        places = rows_of(by_end != NONE)
        keys = pack(by_end[places], places)
        keys.sort()

        def last(wanted: Numbers, ended: Numbers) -> Numbers:
            found = pick(keys, np.searchsorted(keys, pack(wanted, ended)) - 1)
            return pick(self._by_end, np.where(found >> 32 == wanted, found.astype(np.int32), NONE))

        return last

    def last_in_group(self, group: Numbers) -> Iterator[Waits]:
        """Each action of a group, and the group's last that had ended when it began."""
        last = self.finder(group)
        for rows in in_pieces(rows_of(group != NONE)):
            yield rows, last(group[rows], self.before_action[rows])


@dataclass(frozen=True, eq=False)
class Strands:
    """A strand is a thread's actions within one sequence, and runs in order."""

    strand: Rows
    previous: Rows
    thread: Rows
    """The thread within its sequence. One whose actions overlap has several strands."""


def strands_of(work: Work, thread: Numbers) -> Strands:
    thread = strand = dense(pack(work.sequence, thread))
    previous = _previous(thread)
    if np.any(pick(work.end, previous) > work.start):
        strand = _lanes(work, thread, previous)
        previous = _previous(strand)
    return Strands(strand, previous, thread)


def _previous(group: Numbers) -> Rows:
    order = stable_order(group)
    previous = np.empty(len(group), np.int32)
    previous[order] = np.where(starts_group(group[order]), NONE, np.roll(order, 1))
    return previous


def _lanes(work: Work, thread: Rows, previous: Rows) -> Rows:
    """Gives each action that began while its thread was busy the first further strand that is free."""
    reach = pd.Series(work.end, copy=False).groupby(thread).cummax().to_numpy()
    overlapping = rows_of(pick(reach, previous) > work.start)
    count = int(thread.max()) + 1
    lanes: dict[int, list[tuple[int, int]]] = {}
    chosen = []
    for owner, start, end in zip(
        *(column[overlapping].tolist() for column in (thread, work.start, work.end)), strict=True
    ):
        free = lanes.setdefault(owner, [])
        if free and free[0][0] <= start:
            lane = heapq.heappop(free)[1]
        else:
            lane, count = count, count + 1
        heapq.heappush(free, (end, lane))
        chosen.append(lane)
    strand = thread.copy()
    strand[overlapping] = chosen
    return strand


def thread_waits(strands: Strands, endings: Endings) -> Iterator[Waits]:
    """The last action on the same thread, where overlaps have put it in another strand."""
    split = np.zeros(len(strands.thread), bool)
    split[strands.thread[strands.strand != strands.thread]] = True
    return endings.last_in_group(np.where(split[strands.thread], strands.thread, NONE))


def waker_waits(work: Work, strands: Strands, endings: Endings, push: Rows) -> Iterator[Waits]:
    """For an action on an idle thread, the one that most likely woke it. `push` is each sequence's first action."""
    last = endings.finder(work.sequence)
    for rows in in_pieces(rows_of(pick(work.end, strands.previous) < work.start)):
        previous, sequence, start = strands.previous[rows], work.sequence[rows], work.start[rows]
        waker = last(sequence, endings.before_action[rows])
        idle_since, woke_at, first = pick(work.end, previous), pick(work.end, waker), previous == NONE
        near = start - woke_at <= np.maximum(WAKE_WINDOW_NS, (start - idle_since) // 10)
        likely = (woke_at > idle_since) & near & (work.kind[rows] != KIND_CODE["net_recv"])
        yield rows, np.where(first & (waker == NONE), push[sequence], np.where(first | likely, waker, NONE))


def file_waits(work: Work, strands: Strands, endings: Endings) -> Iterator[Waits]:
    """The last action on the same file in the sequence; from other sequences only open, close and delete."""
    rows = rows_of(work.is_kind(*FILE_KINDS))
    some_user = np.zeros(int(work.resource.max(initial=0)) + 1, np.int32)
    some_user[work.resource[rows]] = strands.strand[rows]
    shared = np.zeros(len(some_user), bool)
    shared[work.resource[rows][some_user[work.resource[rows]] != strands.strand[rows]]] = True
    rows = rows[shared[work.resource[rows]]]
    group = np.full(len(work), NONE, np.int32)
    group[rows] = dense(pack(work.sequence[rows], work.resource[rows]))
    yield from endings.last_in_group(group)
    rows = rows[stable_order(work.resource[rows])]
    for piece in whole_groups(work.resource[rows]):
        for waiting, awaited in barrier_waits(work, strands, rows[piece], work.resource[rows[piece]]):
            yield waiting, np.where(pick(work.end, awaited) <= work.start[waiting], awaited, NONE)


def barrier_waits(work: Work, strands: Strands, rows: Rows, resource: Numbers) -> list[Waits]:
    """For `rows` sorted by resource: a use follows the open before it, and a close or delete all uses before it."""
    closes = of_kind(work.kind[rows], "file_close", "file_delete", "net_close")
    opens = of_kind(work.kind[rows], "file_open", "net_connect")
    before = pick(rows, last_before(opens | closes, resource))
    after = pick(rows[::-1], last_before(closes[::-1], resource[::-1]))[::-1]
    strand = strands.strand[rows]
    follows = _once(before, strand, "first")
    precedes = _once(after, strand, "last")
    return [(rows[follows], before[follows]), (after[precedes], rows[precedes])]


def _once(barrier: Numbers, strand: Rows, keep: Literal["first", "last"]) -> Mask:
    """One row for each barrier and strand, since a strand keeps its own order."""
    pairs = pd.Index(pack(barrier + 1, strand))
    return np.asarray((barrier != NONE) & ~pairs.duplicated(keep))


def distinct(sources: Iterable[Iterable[Waits]], strand: Rows) -> tuple[Rows, Rows]:
    """All waits between different strands, each once, sorted by the action that waits."""

    def packed(source: Iterable[Waits]) -> list[Ints]:
        pairs = [np.zeros(0, np.int64)]
        for waiting, awaited in source:
            needed = (awaited != NONE) & (strand[waiting] != strand[awaited])
            pairs.append(pack(waiting[needed], awaited[needed]))
        return pairs

    with ThreadPoolExecutor(2) as pool:
        pairs = np.concatenate([piece for pieces in pool.map(packed, sources) for piece in pieces])
    pairs.sort()
    pairs = pairs[starts_group(pairs)]
    return (pairs >> 32).astype(np.int32), pairs.astype(np.int32)
