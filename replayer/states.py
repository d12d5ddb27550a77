"""States and marks in a plan. Each has a strand of its own, so it blocks nothing."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tracemix.errors import UserError
from tracemix.replayer.groups import NONE, Numbers, Rows, pack, pick, rows_of
from tracemix.replayer.ordering import Endings
from tracemix.replayer.steps import ABSOLUTE, MARK, STATE_OFF, STATE_ON, Steps
from tracemix.replayer.workload import Timeline, Work
from tracemix.traces.labels import resource_classes
from tracemix.traces.table import KINDS, MARK_KINDS, STATE_KINDS, Ints, Trace

MOST_TYPES = 1000


@dataclass(frozen=True, eq=False)
class StateSteps:
    """The steps that begin each state or mark, then those that end the states. Strands count from 0."""

    steps: Steps
    row: Rows
    awaited: Numbers
    """The action of the work that each step follows, or NONE."""
    planned: Ints
    types: list[tuple[str, str]]


def state_steps(trace: Trace, times: Timeline, work: Work, endings: Endings, push: Rows) -> StateSteps:
    row = rows_of(trace.is_kind(*STATE_KINDS, *MARK_KINDS))
    is_state, is_lock = trace.is_kind(*STATE_KINDS)[row], trace.is_kind("wakelock")[row]
    sequence, start = times.sequence[row], trace.ints("t_ns")[row]
    end = start + trace.ints("dur_ns")[row]
    anchor = times.anchor[sequence]

    follows, covered = np.full((2, len(row)), NONE, np.int32)
    if is_lock.any():
        moments = np.concatenate([start[is_lock], end[is_lock]])
        last = endings.finder(work.sequence)(np.tile(sequence[is_lock], 2), endings.before_time(moments))
        follows[is_lock], covered[is_lock] = np.split(last, 2)
    follows = np.where(follows == NONE, push[sequence], follows)
    anchors = np.sort(times.anchor[trace.codes("anchor")[times.first_row] != 0])
    spans_anchor = np.searchsorted(anchors, end) > np.searchsorted(anchors, start, side="right")
    anchored = times.timing == "anchored"
    relative_start = is_lock & anchored
    relative_end = relative_start & (pick(work.end, covered) > start) & ~spans_anchor

    planned_start = times.planned(start, sequence)
    planned_end = np.where(relative_end, planned_start + end - start, times.divided(end).clip(planned_start))
    planned = np.concatenate([planned_start, planned_end[is_state]])
    since = np.where(follows == NONE, anchor, pick(work.end, follows))
    pause = np.concatenate([start - since, (end - pick(work.end, covered))[is_state]]).clip(0)
    relative = np.concatenate([relative_start, relative_end[is_state]])
    source = np.concatenate([np.arange(len(row), dtype=np.int32), rows_of(is_state)])
    operation = np.concatenate([np.where(is_state, STATE_ON, MARK), np.full(is_state.sum(), STATE_OFF)])
    type_number, types = _types(trace, row)
    steps = Steps(
        head=(operation | ABSOLUTE * ~relative).astype(np.uint8),
        time=np.where(relative, pause, planned - times.divided(anchor)[source]),
        resource=type_number[source],
        amount=trace.ints("amount")[row][source],
        extra=(planned_end - planned_start)[source],
        sequence=sequence[source],
        strand=source,
    )
    awaited = np.concatenate([follows, np.where(relative_end, covered, NONE)[is_state]])
    return StateSteps(steps, row[source], awaited, planned, types)


def _types(trace: Trace, row: Rows) -> tuple[Rows, list[tuple[str, str]]]:
    """Numbers the pairs of kind and class. A class is a trace's text, so only a plain word passes."""
    class_code, classes = pd.factorize(resource_classes(trace))
    number, pairs = pd.factorize(pack(trace.codes("kind")[row], class_code[trace.codes("resource")[row]]))
    names = [(KINDS[pair >> 32], str(classes[pair & 0xFFFFFFFF])) for pair in pairs.tolist()]
    if len(names) > MOST_TYPES:
        raise UserError(f"A replay holds at most {MOST_TYPES:,} types of state and mark", "Check the trace's labels.")
    return number.astype(np.int32), [
        (kind, name if re.fullmatch(r"\w{1,40}", name, re.A) else "") for kind, name in names
    ]
