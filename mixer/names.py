"""Hands out the threads, sequences and resource labels of a cocktail."""

import heapq

import numpy as np
import pandas as pd

from tracemix.mixer.arrays import Array
from tracemix.traces.table import Ints

_NUMBERED = r"^((?:.*/)?)([a-z])\d+(.*)$"


class Numbers:
    """Gives every distinct key of each call a number that was never given before."""

    def __init__(self) -> None:
        self.count = 0

    def fresh(self, keys: Array) -> Array:
        codes, distinct = pd.factorize(keys)
        self.count += len(distinct)
        return (codes + (self.count - len(distinct))).astype(np.int32)


class Slots:
    """Lets copies of one app share a set of files, as long as they do not overlap."""

    def __init__(self) -> None:
        self._free: list[int] = []
        self._busy: list[tuple[int, int]] = []

    def lease(self, starts: Ints, ends: Ints) -> Ints:
        """A slot for each copy. Copies come in the order of their starts."""
        slots = []
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
            while self._busy and self._busy[0][0] < start:
                heapq.heappush(self._free, heapq.heappop(self._busy)[1])
            slots.append(heapq.heappop(self._free) if self._free else len(self._busy))
            heapq.heappush(self._busy, (end, slots[-1]))
        return np.array(slots, np.int64)


class Labels:
    """New labels, each with the class and file ending of a recorded one. A label without a number stays as it is."""

    def __init__(self, recorded: "list[pd.Index[str]]") -> None:
        self._recorded = pd.Index([""], dtype=str).append(recorded)
        self._offsets = 1 + np.cumsum([0, *map(len, recorded)])
        self._parts = self._recorded.str.extract(_NUMBERED)
        self._numbered: Array = self._parts[1].notna().to_numpy()
        self._models: list[Ints] = []
        self._shared: dict[int, int] = {}
        fixed, distinct = pd.factorize(self._recorded[~self._numbered])
        self._fixed = np.full(len(self._recorded), -1)
        self._fixed[~self._numbered] = fixed
        self._fixed_names = distinct
        self._count = len(distinct)

    def numbered(self, app: int) -> Array:
        return self._numbered[self._offsets[app] : self._offsets[app + 1]]

    def give(self, app: int, resource: Ints, own: Array, slot: Ints) -> Array:
        """A label's code for each use of a resource: a new one where `own`, else that of its slot."""
        model = resource + self._offsets[app]
        codes = self._fixed[model]
        shared = ~own & (codes < 0)
        codes[own] = self._new(model[own])
        which, keys = pd.factorize(slot[shared] * len(self._recorded) + model[shared])
        unseen = np.array([key for key in keys.tolist() if key not in self._shared], np.int64)
        self._shared.update(zip(unseen.tolist(), self._new(unseen % len(self._recorded)).tolist(), strict=True))
        codes[shared] = np.array([self._shared[key] for key in keys.tolist()], np.int64)[which]
        return np.asarray(codes, np.int32)

    def _new(self, models: Ints) -> Ints:
        self._models.append(models)
        self._count += len(models)
        return np.arange(self._count - len(models), self._count)

    def names(self) -> "pd.Index[str]":
        """All labels by code. Code 0 is no resource."""
        models = np.concatenate([np.zeros(0, np.int64), *self._models])
        prefix, letter, ending = self._parts[0], self._parts[1], self._parts[2]
        series = pd.factorize(letter)[0][models]
        number = pd.Series(series).groupby(series).cumcount().to_numpy() + 1
        labels = pd.Index(prefix + letter).take(models) + as_text(number) + pd.Index(ending).take(models)
        return self._fixed_names.append(labels)


def as_text(numbers: Array) -> "pd.Index[str]":
    # By way of Arrow, which makes no Python string for each number.
    return pd.Index(numbers, dtype="int64[pyarrow]").astype("string[pyarrow]").astype(str)
