"""Counts each byte of a TCP stream once, at the time it was first seen."""

import numpy as np

from tracemix.traces.arrays import starts_group
from tracemix.traces.table import Ints


def new_bytes(stream: Ints, seq: Ints, size: Ints) -> tuple[Ints, int]:
    """For segments in order of time within each stream, the bytes that no earlier one held; and those never seen."""
    if not len(stream):
        return size, 0
    order = np.argsort(stream, kind="stable")
    first, size = starts_group(stream[order]), size[order]
    starts = _laid_end_to_end(first, seq[order], size)
    ends = starts + size
    # Each stream begins at its lowest number, which a late segment may hold.
    lowest = np.minimum.reduceat(starts, np.flatnonzero(first))
    reach = np.r_[0, np.maximum.accumulate(ends)[:-1]]
    reach[first] = lowest
    new = np.maximum(ends - np.maximum(starts, reach), 0)
    holes = starts > reach
    late = np.flatnonzero(starts < reach)
    if holes.any() and len(late):
        late = late[np.argsort(starts[late], kind="stable")]
        new[late] += _filled(starts[late], np.minimum(ends, reach)[late], reach[holes], starts[holes])
    result = np.empty_like(new)
    result[order] = new
    return result, int((np.maximum.reduceat(ends, np.flatnonzero(first)) - lowest).sum() - new.sum())


def _laid_end_to_end(first: np.ndarray, seq: Ints, size: Ints) -> Ints:
    """Sequence numbers without wrap-around, each stream's above those of the stream before."""
    steps = np.diff(seq, prepend=0).astype(np.int32).astype(np.int64)
    starts, bounds = np.cumsum(steps), np.flatnonzero(first)
    lowest, highest = np.minimum.reduceat(starts, bounds), np.maximum.reduceat(starts + size, bounds)
    return np.asarray(starts + (np.cumsum(highest - lowest) - highest)[np.cumsum(first) - 1], np.int64)


def _filled(starts: Ints, ends: Ints, hole_starts: Ints, hole_ends: Ints) -> Ints:
    """How much of the holes each late segment fills. The segments are sorted by `starts`."""
    below = np.cumsum(hole_ends - hole_starts)

    def open_below(places: Ints) -> Ints:
        hole = np.maximum(np.searchsorted(hole_starts, places, "right") - 1, 0)
        return np.asarray(below[hole] - (hole_ends[hole] - np.clip(places, hole_starts[hole], hole_ends[hole])))

    starts = np.maximum(starts, np.r_[0, np.maximum.accumulate(ends)[:-1]])
    return np.asarray(np.maximum(open_below(ends) - open_below(starts), 0))
