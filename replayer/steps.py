"""The engine's instructions, and their encoding as variable-length numbers, which its Strand class reads."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tracemix.replayer.groups import NONE, Numbers, Rows, inverse, pack, rows_of, stable_order
from tracemix.traces.arrays import starts_group
from tracemix.traces.table import WORK_KINDS, Ints, Mask

# The operations below these are the kinds of work, by their codes.
PUSH, STATE_ON, STATE_OFF, MARK = range(len(WORK_KINDS), len(WORK_KINDS) + 4)
ABSOLUTE, WAITS, AWAITED, ARMS = 16, 32, 64, 128

_CHUNK = 1 << 16


@dataclass(frozen=True, eq=False)
class Steps:
    """Steps in any order that keeps each strand's own. `head` is the operation, with ABSOLUTE where it applies."""

    head: NDArray[np.uint8]
    time: Ints
    resource: Rows
    amount: Ints
    extra: Ints
    sequence: Rows
    strand: Rows


@dataclass(frozen=True, eq=False)
class Program:
    """Steps and what ties them together. `arming[i]` makes the sequence `pushed[i]` listen; NONE is time zero."""

    steps: Steps
    waiting: Rows
    awaited: Rows
    turns: Rows
    """Which of the waits are only for a turn."""
    anchors: Ints
    pushed: Rows
    arming: Numbers


def encode(program: Program) -> tuple[dict[str, Any], Rows]:
    """The plan's entries, and which of the steps each of the plan's step numbers is."""
    steps = program.steps
    strand_sequence = np.zeros(int(steps.strand.max(initial=-1)) + 1, np.int32)
    strand_sequence[steps.strand] = steps.sequence
    sequences, timed = _sequence_order(program, strand_sequence)
    sequence_number = np.full(len(program.anchors), NONE, np.int32)
    sequence_number[sequences] = np.arange(len(sequences))

    strand_order = stable_order(sequence_number[strand_sequence])
    strand_number = inverse(strand_order)[steps.strand]
    order = stable_order(strand_number)
    begins = starts_group(strand_number[order])
    del strand_number
    code, strand_code = _Encoder(program, order, sequence_number).run(begins)
    first_strand = np.searchsorted(sequence_number[strand_sequence[strand_order]], np.arange(len(sequences) + 1))
    entries = {
        "code": code,
        "sequence_time": program.anchors[sequences],
        "sequence_strand": first_strand.astype(np.int32),
        "timed_sequences": timed,
        "listening": sequence_number[program.pushed[program.arming == NONE]],
        "strand_code": strand_code,
        "strand_step": np.append(rows_of(begins), len(order)).astype(np.int32),
    }
    return entries, order


def _sequence_order(program: Program, used: Rows) -> tuple[Numbers, int]:
    """The sequences that start by the clock, in order, then those that a push starts; and how many the first are."""
    timed = np.zeros(len(program.anchors), bool)
    timed[used] = True
    timed[program.pushed] = False
    by_clock = rows_of(timed)
    by_clock = by_clock[np.argsort(program.anchors[by_clock], kind="stable")]
    return np.concatenate([by_clock, program.pushed]), len(by_clock)


class _Encoder:
    """A step is: head, [count of waits, each wait], time, resource, amount, extra, [consumers], [armed sequence]."""

    def __init__(self, program: Program, order: Rows, sequence_number: Rows) -> None:
        self._steps, self._order = program.steps, order
        number = inverse(order)
        waiting, awaited = program.waiting, program.awaited
        distance = number[waiting] - number[awaited]
        flags = (program.steps.sequence[waiting] != program.steps.sequence[awaited]).astype(np.int8)
        flags[program.turns] |= 2
        waits = pack(number[waiting], ((distance << 1) ^ (distance >> 31)) << 2 | flags)
        waits.sort()
        self._waiting, self._wait = (waits >> 32).astype(np.int32), waits.astype(np.int32)
        self._consumers = np.bincount(number[awaited], minlength=len(order)).astype(np.int32)
        self._arms = np.full(len(order), NONE, np.int32)
        armed = program.arming != NONE
        self._arms[number[program.arming[armed]]] = sequence_number[program.pushed[armed]]

    def run(self, begins: Mask) -> tuple[bytes, Rows]:
        """The code, and the offset in it of each step that `begins` marks."""

        def encoded(low: int) -> tuple[bytes, Ints]:
            numbers, first = self._numbers(low, min(low + _CHUNK, len(self._order)))
            piece, positions = varints(numbers)
            return piece, positions[first[begins[low : low + _CHUNK]]]

        pieces, offsets, size = [], [np.zeros(0, np.int64)], 0
        with ThreadPoolExecutor(2) as pool:
            for piece, positions in pool.map(encoded, range(0, len(self._order), _CHUNK)):
                offsets.append(size + positions)
                pieces.append(piece)
                size += len(piece)
        return b"".join(pieces), np.concatenate(offsets).astype(np.int32)

    def _numbers(self, low: int, high: int) -> tuple[Ints, Ints]:
        steps, chosen = self._steps, self._order[low:high]
        waits = slice(*np.searchsorted(self._waiting, np.array([low, high], np.int32)))
        waiting = self._waiting[waits] - low
        count = np.bincount(waiting, minlength=high - low)
        consumers, arms = self._consumers[low:high], self._arms[low:high]
        has_waits, is_awaited, does_arm = count > 0, consumers > 0, arms != NONE
        length = 5 + has_waits + count + is_awaited + does_arm
        first = np.cumsum(length) - length
        numbers = np.empty(int(length.sum()), np.int64)
        numbers[first] = steps.head[chosen] | WAITS * has_waits | AWAITED * is_awaited | ARMS * does_arm
        numbers[first[has_waits] + 1] = count[has_waits]
        numbers[(first + 2 - (np.cumsum(count) - count))[waiting] + np.arange(len(waiting))] = self._wait[waits]
        body = first + 1 + has_waits + count
        columns: list[Numbers] = [steps.time, steps.resource, steps.amount, steps.extra]
        for place, column in enumerate(columns):
            numbers[body + place] = column[chosen]
        numbers[body[is_awaited] + 4] = consumers[is_awaited]
        numbers[(body + 4 + is_awaited)[does_arm]] = arms[does_arm]
        return numbers, first


def varints(numbers: Ints) -> tuple[bytes, Ints]:
    """Non-negative numbers at seven bits a byte, low bits first, and the offset of each."""
    length = np.ones(len(numbers), np.uint8)
    for shift in range(7, int(numbers.max(initial=0)).bit_length(), 7):
        length += numbers >= 1 << shift
    offsets = np.cumsum(length, dtype=np.int64) - length
    code = np.empty(int(length.sum(dtype=np.int64)), np.uint8)
    place = offsets
    while len(numbers):
        more = numbers > 0x7F
        code[place] = numbers.astype(np.uint8) | (more.view(np.uint8) << 7)
        longer = np.flatnonzero(more)
        numbers, place = numbers[longer] >> 7, place[longer] + 1
    return code.tobytes(), offsets
