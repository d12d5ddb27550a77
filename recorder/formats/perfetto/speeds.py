"""How fast the cores were that some threads ran on, to weight the CPU time that another source gives for them."""

from collections.abc import Iterable

import numpy as np

from tracemix.traces.table import Ints, Trace


def running_sums(starts: Ints, ends: Ints, *amounts: Ints) -> list[Ints]:
    """The edges of a thread's stretches on a core, and each amount's sum up to them, to interpolate between."""
    totals = [np.cumsum(amount) for amount in amounts]
    pairs = [(starts, ends), *((total - amount, total) for total, amount in zip(totals, amounts, strict=True))]
    return [np.column_stack(pair).ravel() for pair in pairs]


class CoreSpeeds:
    def __init__(self, threads: Iterable[str]) -> None:
        """`threads` are named by their ids."""
        self._wanted = set(threads)
        self._sums: dict[str, list[Ints]] = {}

    def note(self, tid: int, zero_ns: int, starts: Ints, ends: Ints, work: Ints) -> None:
        """A thread's stretches on a core in order, from the boot clock's `zero_ns`, and their weighted CPU times."""
        if str(tid) in self._wanted:
            self._sums[str(tid)] = running_sums(starts + zero_ns, ends + zero_ns, ends - starts, work)

    def weighted(self, trace: Trace, zero_ns: int) -> Trace:
        """A burst gets the weight of its thread at its time, or the mean if that thread was not seen to run then."""
        all_ran, all_done = (sum(int(sums[part][-1]) for sums in self._sums.values()) for part in (1, 2))
        if not all_ran:
            return trace
        rows = np.flatnonzero(trace.is_kind("cpu"))
        begins, lengths = trace.ints("t_ns")[rows], trace.ints("dur_ns")[rows]
        weights = np.full(len(rows), all_done / all_ran)
        for thread, own in trace.actions.iloc[rows].groupby("thread", observed=True).indices.items():
            if (found := self._sums.get(str(thread))) is not None:
                times, *sums = found
                edges = np.stack([begins[own], begins[own] + lengths[own]])
                ran, done = (np.diff(np.interp(edges, times - zero_ns, part), axis=0)[0] for part in sums)
                weights[own[ran > 0]] = done[ran > 0] / ran[ran > 0]
        amounts = trace.ints("amount").copy()
        amounts[rows] = np.rint(amounts[rows] * weights)
        return trace.with_columns(amount=amounts)
