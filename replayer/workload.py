"""The rows that a replay works through, with their sequences and the times at which they are planned."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tracemix.replayer.groups import NONE, Numbers, Rows, dense, rows_of
from tracemix.traces.arrays import starts_group
from tracemix.traces.table import WORK_KINDS, Ints, Mask, Trace, of_kind

Timing = Literal["anchored", "absolute"]


@dataclass(frozen=True, eq=False)
class Timeline:
    """Each row's sequence, and each sequence's recorded start.

    A row that keeps its absolute time (a sample, a mark, any state but a wake lock) has a sequence to itself.
    """

    sequence: Rows
    first_row: Rows
    anchor: Ints
    timing: Timing
    rate: float

    def divided(self, times: Ints) -> Ints:
        """Absolute times at the run's rate."""
        return times if self.rate == 1 else np.rint(times / self.rate).astype(np.int64)

    def planned(self, times: Ints, sequence: Numbers) -> Ints:
        """When recorded `times` come on a system exactly as fast as the recorded one."""
        if self.timing == "absolute" or self.rate == 1:
            return self.divided(times)
        return times + (self.divided(self.anchor) - self.anchor)[sequence]


def timeline(trace: Trace, timing: Timing, rate: float) -> Timeline:
    sampled = trace.is_sampled()
    members = rows_of(~sampled)
    sequence = np.empty(len(trace), np.int32)
    sequence[members] = numbers = dense(trace.actions["sequence"].to_numpy()[members])
    first_row = members[starts_group(np.maximum.accumulate(numbers))]
    alone = rows_of(sampled | ~trace.is_kind(*WORK_KINDS, "wakelock"))
    sequence[alone] = len(first_row) + np.arange(len(alone))
    first_row = np.concatenate([first_row, alone])
    return Timeline(sequence, first_row, trace.ints("t_ns")[first_row], timing, rate)


@dataclass(frozen=True, eq=False)
class Work:
    """The actions that take time and can be waited for, in order. `row` is each one's row in the trace."""

    row: Rows
    start: Ints
    end: Ints
    kind: NDArray[np.int8]
    resource: Numbers
    sequence: Rows

    def __len__(self) -> int:
        return len(self.row)

    def is_kind(self, *kinds: str) -> Mask:
        return of_kind(self.kind, *kinds)


def work_of(trace: Trace, times: Timeline, pushes: Rows) -> tuple[Work, Rows]:
    """The work, and which of it are the trace rows `pushes`.

    A recorder sees a thread wake just before it reads a push. In a replay the arrival has to come first, so each push
    moves to the front of its sequence.
    """
    row = rows_of(trace.is_kind(*WORK_KINDS))
    start = trace.ints("t_ns")[row]
    end = start + trace.ints("dur_ns")[row]
    at = np.searchsorted(row, pushes)
    first = times.first_row[times.sequence[pushes]]
    moved = first != pushes
    if moved.any():
        start[at[moved]] = end[at[moved]] = trace.ints("t_ns")[first[moved]]
        place = 2 * row + 1
        place[at[moved]] = 2 * first[moved]
        order = np.argsort(place, kind="stable")
        row, start, end = row[order], start[order], end[order]
    is_push = np.zeros(len(trace), bool)
    is_push[pushes] = True
    kind = trace.codes("kind")[row].astype(np.int8)
    return Work(row, start, end, kind, trace.codes("resource")[row], times.sequence[row]), rows_of(is_push[row])


def push_of_sequence(work: Work, pushes: Rows, sequences: int) -> Rows:
    """For each sequence the push that starts it, or NONE."""
    push = np.full(sequences, NONE, np.int32)
    push[work.sequence[pushes]] = pushes
    return push
