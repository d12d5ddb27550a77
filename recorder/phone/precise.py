"""Joins states from a precise but partial source (Frida, statsd) with the shell's, counting nothing twice."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tracemix.traces.labels import resource_classes
from tracemix.traces.table import MARK_KINDS, STATE_KINDS, Ints, Trace, concat, make_trace
from tracemix.traces.totals import union

# The battery history may log a change up to a second early, and other logs round to the second.
_SLACK_NS = 1_050_000_000
_ROUNDING_NS = 5_000_000


def _groups(trace: Trace) -> dict[tuple[str, str, str], Ints]:
    """Rows by what makes two sources' rows the same thing: a lock's tag, a provider, or just the kind."""
    resource = np.asarray(trace.names("resource"))[trace.codes("resource")]
    classes = np.asarray(resource_classes(trace))[trace.codes("resource")]
    what = np.where(trace.is_kind("wakelock"), resource, np.where(trace.is_kind("location"), classes, ""))
    keys = pd.DataFrame({"kind": trace.actions["kind"], "app": trace.actions["app"], "what": what})
    return dict(keys.groupby(["kind", "app", "what"], observed=True).indices)  # type: ignore[arg-type]


def _shared_groups(shell: Trace, precise: Trace) -> Iterator[tuple[str, Ints, Trace]]:
    states = precise.where(precise.is_kind(*STATE_KINDS, *MARK_KINDS))
    known = _groups(states)
    for key, rows in _groups(shell).items():
        if key in known:
            yield key[0], rows, Trace(states.actions.iloc[known[key]], states.meta)


def filled_in(precise: Trace, shell: Trace) -> Trace:
    """`precise` with those of the shell's states that it did not see, such as locks that Android held for the app."""
    starts = shell.ints("t_ns")
    ends = starts + shell.ints("dur_ns")
    unseen = shell.is_kind(*precise.meta.sources) & shell.is_kind(*STATE_KINDS, *MARK_KINDS)
    unseen &= shell.actions["app"].isin(precise.actions["app"].unique()).to_numpy()
    for _, rows, seen in _shared_groups(shell, precise):
        first, last = union(seen.ints("t_ns") - _SLACK_NS, seen.ints("t_ns") + seen.ints("dur_ns") + _SLACK_NS)
        before = np.searchsorted(first, ends[rows], "right") - 1
        unseen[rows] &= (before < 0) | (last[before] < starts[rows])
    return concat([precise, shell.where(unseen)], precise.meta)


def sharpened(shell: Trace, precise: Trace) -> Trace:
    """The shell's states, each edge moved to the moment that `precise` gives for it."""
    starts = shell.ints("t_ns").copy()
    ends = starts + shell.ints("dur_ns")
    for kind, rows, seen in _shared_groups(shell, precise):
        early = _SLACK_NS if kind in ("sensor", "ble_scan") else _ROUNDING_NS
        exact_edges = union(seen.ints("t_ns"), seen.ints("t_ns") + seen.ints("dur_ns"))
        for edges, exact in zip((starts, ends), exact_edges, strict=True):
            # An edge at the start or end of the recording is a cut, not a change.
            changes = rows[(edges[rows] > 0) & (edges[rows] < shell.meta.duration_ns)]
            following = exact[np.minimum(np.searchsorted(exact, edges[changes] - early), len(exact) - 1)]
            late_by = following - edges[changes]
            edges[changes] += np.where((late_by >= -early) & (late_by <= _SLACK_NS), late_by, 0)
    return make_trace(shell.actions.assign(t_ns=starts, dur_ns=np.maximum(ends - starts, 0)), shell.meta)
