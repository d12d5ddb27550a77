"""One app's actions as plain arrays, and the array idioms that detection is built from."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tracemix.traces.table import of_kind

Ints = NDArray[np.signedinteger[Any]]
Flags = NDArray[np.bool_]

NEVER = np.int64(2**62)
"""The gap before something that has no predecessor."""


@dataclass(frozen=True)
class Rows:
    """Actions in time order. `kind` indexes KINDS, and `given` is a Reason from the trace."""

    t: Ints
    dur: Ints
    amount: Ints
    kind: Ints
    thread: Ints
    resource: Ints
    given: Ints
    sampled: Flags

    def take(self, index: Ints) -> Self:
        return type(self)(*(getattr(self, field.name)[index] for field in fields(self)))

    def of_kind(self, *kinds: str) -> Flags:
        return of_kind(self.kind, *kinds)


def shifted(values: NDArray[Any], first: int | np.int64, by: int = 1) -> NDArray[Any]:
    """Each value's predecessor (successor if `by` is -1), with `first` where there is none."""
    result = np.roll(values, by)
    result[slice(0, 1) if by > 0 else slice(-1, None)] = first
    return result


def latest(flags: Flags) -> Ints:
    """For each position, the last flagged position up to and including it, or -1."""
    return np.maximum.accumulate(np.where(flags, np.arange(len(flags), dtype=np.int32), -1))


def last_before(starts: Ints, times: Ints) -> Ints:
    """For each time, the index of the last of the sorted starts that is not after it, or -1."""
    return np.searchsorted(starts, times, side="right") - 1


def since(starts: Ints, times: Ints) -> Ints:
    """For each time, how long ago the last of the sorted starts was."""
    ago: Ints = times - np.append(starts, -NEVER)[last_before(starts, times)]
    return ago


def covered(starts: Ints, ends: Ints, times: Ints) -> Flags:
    """Whether each time lies in one of the intervals, which are sorted by start."""
    reach = np.append(np.maximum.accumulate(ends), -1)
    inside: Flags = times < reach[last_before(starts, times)]
    return inside
