"""Finds the timers and taps that other work hides, from how the same kind of waking begins at other times."""

import numpy as np
import pandas as pd

from tracemix.traces.events.rows import NEVER, Flags, Rows, shifted
from tracemix.traces.events.rules import Rules
from tracemix.traces.events.stretches import Stretches
from tracemix.traces.table import KINDS

_LEAST_COUNT = 2
_LEAST_SHARE = 0.3


def self_starting(rows: Rows, work: Stretches, rules: Rules) -> Flags:
    """Wakings that nothing woke, of a kind that often ends a silence. A delayed step of other work never does."""
    t = rows.t[work.head]
    quiet = t - shifted(np.maximum.accumulate(work.end), -NEVER)
    called = (quiet <= rules.adjacent_ns) & (t - shifted(t, -NEVER) <= rules.wake_ns)
    handed_over = np.abs(quiet) <= np.where(work.rest == NEVER, rules.wake_ns, rules.adjacent_ns)
    woken = np.flatnonzero((work.arrival < 0) & (work.mark == 0) & ~called & ~handed_over)

    opening = work.opening[woken]
    kind = rows.kind[opening].astype(np.int64)
    # New threads and new connections have no past of their own, so each counts with its like.
    thread = np.where(work.rest[woken] == NEVER, -1, rows.thread[opening].astype(np.int64))
    by_thread = thread * len(KINDS) + kind
    by_call = np.where(rows.of_kind("net_connect")[opening], -1, rows.resource[opening].astype(np.int64))
    calls = ~rows.of_kind("cpu")[opening]

    found = np.zeros(len(t), bool)
    for members, key in ((woken, by_thread), (woken[calls], (by_call * len(KINDS) + kind)[calls])):
        series = pd.factorize(key)[0]
        count, alone = np.bincount(series), np.bincount(series, quiet[members] >= rules.idle_ns)
        found[members] |= ((alone >= _LEAST_COUNT) & (alone >= _LEAST_SHARE * count))[series]
    return found
