"""Array operations on groups of rows, fast enough for ten million."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tracemix.traces.arrays import starts_group
from tracemix.traces.table import Ints, Mask

Numbers = NDArray[np.signedinteger[Any]]
Rows = NDArray[np.int32]
NONE = -1
# Working on this many rows at a time keeps the temporary arrays small, and in the cache.
PIECE = 1 << 17


def pack(high: Numbers, low: Numbers) -> Ints:
    """One sortable number for each pair of non-negative 32-bit numbers."""
    packed = high.astype(np.int64)
    packed <<= 32
    packed |= low
    return packed


def stable_order(group: Numbers) -> Rows:
    """The rows by group, each group in its own order. Sorting packed values is several times faster than argsort."""
    packed = pack(group, np.arange(len(group), dtype=np.int32))
    packed.sort()
    return packed.astype(np.int32)


def rows_of(mask: Mask) -> Rows:
    return np.flatnonzero(mask).astype(np.int32)


def inverse(order: Numbers) -> Rows:
    result = np.empty(len(order), np.int32)
    result[order] = np.arange(len(order), dtype=np.int32)
    return result


def dense(group: Numbers) -> Rows:
    """Groups numbered from 0 in order of first appearance."""
    return pd.factorize(group)[0].astype(np.int32)


def ends_group(group: Numbers) -> Mask:
    return np.roll(starts_group(group), -1)


def last_before(chosen: Mask, group: Numbers) -> Rows:
    """For rows sorted by group: the last chosen row before each in its group, or NONE."""
    last = np.full(len(chosen), NONE, np.int32)
    last[1:] = np.maximum.accumulate(np.where(chosen, np.arange(len(chosen), dtype=np.int32), NONE))[:-1]
    return np.where((last != NONE) & (group[last] == group), last, NONE).astype(np.int32)


def sum_through(values: Numbers, first: Mask) -> Ints:
    """The running sum, which starts again where `first` is set."""
    total = np.cumsum(values, dtype=np.int64)
    return np.asarray(total - (total - values)[first][np.cumsum(first) - 1])


def pick(values: Numbers, rows: Numbers, default: int = NONE) -> Numbers:
    """`values[rows]`, with `default` where a row is NONE."""
    if not len(values):
        return np.full(len(rows), default, values.dtype)
    picked = values[rows]
    picked[rows == NONE] = default
    return picked


def in_pieces(rows: Rows) -> Iterator[Rows]:
    return (rows[start : start + PIECE] for start in range(0, len(rows), PIECE))


def whole_groups(group: Numbers) -> Iterator[slice]:
    """Pieces of rows sorted by group, which cut through no group."""
    cuts = np.unique(np.searchsorted(group, group[::PIECE])).tolist()
    return (slice(*bounds) for bounds in pairwise([*cuts, len(group)]))
