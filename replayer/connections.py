"""A trace's connections: which rows belong to each, which were open before it began, and which start with a push."""

from dataclasses import dataclass

import numpy as np

from tracemix.replayer.groups import NONE, Numbers, Rows, ends_group, last_before, pick, rows_of, stable_order
from tracemix.replayer.workload import Timeline
from tracemix.traces.arrays import starts_group
from tracemix.traces.table import ANCHORS, KIND_CODE, KINDS, NET_KINDS, Mask, Trace, of_kind

CONNECT, SEND, RECEIVE, CLOSE = (KIND_CODE[kind] for kind in NET_KINDS)

# Android 8 allows a process 1,024 descriptors, and the dummy files need theirs.
MOST_LEFT_OPEN = 250
# A receive this soon after a push's anchor is the push itself.
PUSH_WINDOW_NS = 50_000_000


@dataclass(frozen=True, eq=False)
class Connections:
    """Network rows sorted by connection, then by time. A label that is connected again is a new connection."""

    rows: Rows
    kind: Numbers
    number: Rows

    @property
    def first(self) -> Mask:
        return starts_group(self.number)

    @property
    def open_before(self) -> Mask:
        return np.asarray(self.kind[self.first] != CONNECT)

    def last_before(self, *kinds: int) -> Rows:
        """For each row, the place of its connection's last earlier row of these kinds, or NONE."""
        return last_before(of_kind(self.kind, *(KINDS[kind] for kind in kinds)), self.number)


def connections_of(kind: Numbers, resource: Numbers) -> Connections:
    rows = rows_of((kind >= CONNECT) & (kind <= CLOSE))
    rows = rows[stable_order(resource[rows])]
    kinds = kind[rows]
    new = starts_group(resource[rows]) | (kinds == CONNECT) | np.roll(kinds == CLOSE, 1)
    return Connections(rows, kinds, np.cumsum(new, dtype=np.int32) - 1)


def with_bounded_connections(trace: Trace) -> Trace:
    """Adds connects and closes where more connections are open from the start, or to the end, than a phone can hold."""
    found = connections_of(trace.codes("kind"), trace.codes("resource"))
    exact = ~trace.is_sampled()[found.rows]
    unopened = np.sort(found.rows[found.first & (found.kind != CONNECT) & exact])[MOST_LEFT_OPEN:]
    unclosed = np.sort(found.rows[ends_group(found.number) & (found.kind != CLOSE) & exact])[:-MOST_LEFT_OPEN]
    if not len(unopened) + len(unclosed):
        return trace
    counts = [len(unopened), len(trace), len(unclosed)]
    source = np.concatenate([unopened, np.arange(len(trace), dtype=np.int32), unclosed])
    order = stable_order(source)
    added = np.repeat([CONNECT, NONE, CLOSE], counts)[order]
    actions = trace.actions.take(source[order]).reset_index(drop=True)
    actions.loc[added == CONNECT, "kind"] = "net_connect"
    actions.loc[added == CLOSE, "kind"] = "net_close"
    actions.loc[added != NONE, ["dur_ns", "amount"]] = 0
    actions.loc[(added == CLOSE) | np.roll(added == CONNECT, 1), "anchor"] = ""
    note = (
        f"More than {MOST_LEFT_OPEN} connections were open at the trace's start or end, so the replay adds "
        f"{len(unopened):,} connects before a first use and {len(unclosed):,} closes after a last one."
    )
    return Trace(actions, trace.meta).with_meta(notes=[*trace.meta.notes, note])


def pushes_of(trace: Trace, times: Timeline) -> Rows:
    """The receives whose arrival starts their sequence."""
    found = connections_of(trace.codes("kind"), trace.codes("resource"))
    earlier = np.full(len(trace), NONE, np.int32)
    earlier[found.rows] = pick(found.rows, found.last_before(CONNECT, SEND, RECEIVE))
    receives = rows_of(trace.is_kind("net_recv"))
    receives = np.sort(receives[np.unique(times.sequence[receives], return_index=True)[1]])
    first = times.first_row[times.sequence[receives]]
    announced = trace.codes("anchor")[first] == ANCHORS.index("push")
    soon = trace.ints("t_ns")[receives] - trace.ints("t_ns")[first] <= PUSH_WINDOW_NS
    return np.asarray(receives[((first == receives) | (announced & soon)) & (earlier[receives] < first)])
