"""Takes the time that processes stood at the gate out of a recording."""

from dataclasses import dataclass

import numpy as np

from tracemix.recorder.agent.log import Op, Records
from tracemix.traces.table import Ints
from tracemix.traces.totals import union


@dataclass(frozen=True)
class Cuts:
    """Stretches of time that are left out, in order."""

    starts: Ints
    ends: Ints

    def total_ns(self, before: int | None = None) -> int:
        return int((self.ends - self.starts)[slice(None) if before is None else self.starts < before].sum())

    def close(self, times: Ints) -> Ints:
        """Where `times` land once the cuts are closed."""
        passed = np.searchsorted(self.starts, times)
        removed = np.concatenate([[0], np.cumsum(self.ends - self.starts)])[passed]
        return np.asarray(np.maximum(times, np.concatenate([[0], self.ends])[passed]) - removed, np.int64)


def close_holds(rows: Records, holds: Records) -> Cuts:
    """Change `rows`, which are in order of time, so that no hold remains as a pause.

    Where the whole program was idle the time is cut out. The rest of a hold is added to the burst before it, like a
    wait for a core, which a replay does not repeat.
    """
    ends = rows["t"] + rows["dur"]
    cuts = _idle_parts(union(holds["t"], holds["t"] + holds["dur"]), union(rows["t"], ends))
    if len(holds):
        release = {(tid, t): t + dur for tid, t, dur in holds[["tid", "t", "dur"]].tolist()}
        for row in np.flatnonzero((rows["op"] == Op.CPU) & np.isin(ends, holds["t"], kind="sort")):
            ends[row] = release.get((rows["tid"][row], ends[row]), ends[row])
        rows["t"] = cuts.close(rows["t"])
        rows["dur"] = cuts.close(ends) - rows["t"]
    return cuts


def _idle_parts(held: tuple[Ints, Ints], busy: tuple[Ints, Ints]) -> Cuts:
    idle_starts = np.concatenate([[0], busy[1]])
    idle_ends = np.concatenate([busy[0], [np.iinfo(np.int64).max]])
    starts, ends = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    for start, end in zip(*held, strict=True):
        gaps = slice(np.searchsorted(idle_ends, start, "right"), np.searchsorted(idle_starts, end))
        starts.append(np.maximum(idle_starts[gaps], start))
        ends.append(np.minimum(idle_ends[gaps], end))
    return Cuts(np.concatenate(starts), np.concatenate(ends))
