"""How fast the cores were that some threads ran on, to weight the CPU time that another source gives for them."""

from collections.abc import Iterable

import numpy as np

from tracemix.traces.table import Ints, Trace


class CoreSpeeds:
    def __init__(self, threads: Iterable[str]) -> None:
        """`threads` are named by their ids."""
        self._wanted = set(threads)
        self._sums: dict[str, tuple[Ints, Ints, Ints]] = {}

    def note(self, tid: int, zero_ns: int, starts: Ints, ends: Ints, work: Ints) -> None:
        """A thread's stretches on a core in order, from the boot clock's `zero_ns`, and their weighted CPU times."""
        if str(tid) in self._wanted:
            times = zero_ns + np.column_stack([starts, ends]).ravel()
            ran, done = (np.repeat(np.r_[0, np.cumsum(part)], 2)[1:-1] for part in (ends - starts, work))
            self._sums[str(tid)] = times, ran, done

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
