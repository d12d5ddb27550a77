"""Rows as plain arrays, and operations on groups of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tracemix.traces.table import NUMBER_DEFAULTS, Ints, Trace

Array = NDArray[Any]
Columns = dict[str, Array]
"""A table's columns by name, with codes in place of text."""

FOREVER = 2**60


def columns_of(trace: Trace) -> Columns:
    numbers = {name: trace.actions[name].to_numpy() for name in NUMBER_DEFAULTS}
    return numbers | {name: trace.codes(name) for name in ("thread", "kind", "resource", "anchor")}


def take(rows: Columns, index: Array | slice) -> Columns:
    return {name: column[index] for name, column in rows.items()}


def stack(tables: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def ranges(starts: Array, stops: Array) -> tuple[Ints, Ints]:
    """The members of the given ranges one after another, and the range that each is from."""
    sizes = stops - starts
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return np.arange(len(owner)) + (stops - np.cumsum(sizes))[owner], owner


def firsts(group: Array, groups: int) -> Ints:
    """The position of each group's first member."""
    first = np.full(groups, len(group))
    np.minimum.at(first, group, np.arange(len(group)))
    return first


def largest(group: Array, values: Array, groups: int) -> Ints:
    """Each group's largest value, or -1."""
    most = np.full(groups, -1)
    np.maximum.at(most, group, values.astype(np.int64, copy=False))
    return most


def divide(total: int, weights: Array) -> Ints:
    """Whole parts in the given proportions that add up to `total` exactly."""
    through = np.cumsum(weights)
    edges = np.rint(through[:-1] / through[-1] * total).astype(np.int64).clip(0, total)
    parts: Ints = np.diff(edges, prepend=0, append=total)
    return parts
