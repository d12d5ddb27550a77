"""A trace's sequences in a form that can be fired any number of times, in any overlap."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tracemix.errors import UserError
from tracemix.remote_host.script import Script
from tracemix.remote_host.tag import TAG_BYTES
from tracemix.replayer import ordering
from tracemix.replayer.connections import CONNECT, RECEIVE, SEND, connections_of
from tracemix.replayer.dummy_files import dummy_files
from tracemix.replayer.groups import NONE, Numbers, Rows, dense, inverse, pack, rows_of, stable_order, sum_through
from tracemix.replayer.host_script import Traffic, datagrams, host_script, traffic_of
from tracemix.replayer.workload import Work, timeline, work_of
from tracemix.traces.table import KINDS, WORK_KINDS, Ints, Mask, Trace

MOST_ACTIONS = 4_000_000
_NO_PUSHES = np.zeros(0, np.int32)


@dataclass(frozen=True, eq=False)
class Program:
    """`entries` are what the engine's StressProgram and DummyFiles read, less the tags."""

    entries: dict[str, Any]
    script: Script | None
    length_ns: Ints
    disk_bytes: dict[str, int]
    padding_bytes: int
    not_exercised: list[str]

    @property
    def sequences(self) -> int:
        return len(self.length_ns)


def make_program(trace: Trace) -> Program:
    """`trace` has its sequences detected, and its bytes as payload."""
    if len(trace) > MOST_ACTIONS:
        raise UserError(f"A stress run takes a trace of at most {MOST_ACTIONS:,} actions", "Use a shorter one.")
    not_exercised = [KINDS[code] for code in np.unique(trace.codes("kind")) if KINDS[code] not in WORK_KINDS]
    trace, leases = _with_leases(_only_work(trace))
    times = timeline(trace, "anchored", 1.0)
    shared, _ = work_of(trace, times, _NO_PUSHES)
    work = replace(shared, resource=_own_resources(shared.sequence, shared.resource))
    strands = ordering.strands_of(work, trace.codes("thread"))
    traffic = traffic_of(trace, work)
    found, udp = traffic.found, traffic.udp
    waiting, awaited = _waits(work, strands, traffic)
    files, padding = dummy_files(trace, shared), traffic.padding()

    ready = times.anchor[work.sequence]
    np.maximum.at(ready, waiting, work.end[awaited])
    # A receive listens at once. Its pause is the remote host's to keep.
    pause = np.where(work.kind == RECEIVE, 0, (work.start - ready).clip(0))
    resource, amount, extra = np.zeros(len(work), np.int32), trace.ints("amount").copy(), np.zeros(len(work), np.int64)
    resource[files.rows], extra[files.rows] = files.file, files.offset
    resource[found.rows], extra[found.rows] = found.number, _arrived(traffic)
    amount[found.rows] = sent = np.where(found.kind == SEND, traffic.amount, 0) + padding
    length_ns = np.zeros(len(times.anchor), np.int64)
    np.maximum.at(length_ns, work.sequence, work.end - times.anchor[work.sequence])

    order, opening = stable_order(work.sequence), found.rows[found.first]
    columns: dict[str, Numbers] = {
        "op": work.kind,
        "resource": resource,
        "amount": amount,
        "extra": extra,
        "pause_ns": pause,
    }
    entries = {
        **{name: column[order] for name, column in columns.items()},
        **_graph(inverse(order)[waiting], inverse(order)[awaited], len(work)),
        "first_row": _starts(work.sequence[order], len(length_ns)),
        "first_connection": _starts(work.sequence[opening], len(length_ns)),
        "udp": udp.astype(np.uint8),
        "connects": (~leases[opening]).astype(np.uint8),
        "connection_rows": np.bincount(found.number).astype(np.int32),
        **files.entries(),
    }
    script = None
    if len(udp):
        totals = np.add.reduceat(sent, rows_of(found.first)).clip(TAG_BYTES)
        script = replace(host_script(traffic, times, work.start.take, strands, _NO_PUSHES, 0), client_total=totals)
    return Program(entries, script, length_ns, files.disk_bytes, int(padding.sum()), not_exercised)


def _only_work(trace: Trace) -> Trace:
    """Without states and marks. A sample becomes a sequence of its own, done at once, on a resource like any other."""
    trace = trace.where(trace.is_kind(*WORK_KINDS))
    if not len(trace):
        raise UserError("The trace has no CPU, file or network action to fire", "`tracemix info` shows what it holds.")
    sampled = trace.is_sampled()
    sequence = dense(np.where(sampled, -2 - np.arange(len(trace)), trace.ints("sequence")))
    resource = trace.actions["resource"].cat.rename_categories(lambda name: f"{name}.")
    return trace.with_columns(sequence=sequence, dur_ns=np.where(sampled, 0, trace.ints("dur_ns")), resource=resource)


def _own_resources(sequence: Numbers, resource: Numbers) -> Rows:
    """A number for each sequence's use of a resource, ascending with the sequence."""
    return np.unique(pack(sequence, resource), return_inverse=True)[1].astype(np.int32)


def _with_leases(trace: Trace) -> tuple[Trace, Mask]:
    """Adds a connect, which stands for taking one from the pool, wherever a sequence uses a connection that it did not
    make. The tag can go out there, and that makes a push the reply to it. Also gives the rows that were added.
    """
    kind, resource = trace.codes("kind"), trace.codes("resource")
    found = connections_of(kind, _own_resources(trace.ints("sequence"), resource))
    unopened = found.rows[found.first & (found.kind != CONNECT)]
    round_trip = np.zeros(len(trace.names("resource")), np.int64)
    round_trip[resource[kind == CONNECT]] = trace.ints("amount")[kind == CONNECT]
    source = np.concatenate([unopened, np.arange(len(trace), dtype=np.int32)])
    order = stable_order(source)
    added = order < len(unopened)
    actions = trace.actions.take(source[order]).reset_index(drop=True)
    actions.loc[added, "kind"] = "net_connect"
    actions.loc[added, "dur_ns"] = 0
    actions.loc[added, "amount"] = round_trip[resource[source[order][added]]]
    return Trace(actions, trace.meta), added


def _waits(work: Work, strands: ordering.Strands, traffic: Traffic) -> tuple[Rows, Rows]:
    """The order of a replay. No resource is shared, so no wait leaves its sequence."""
    endings, no_push = ordering.Endings(work), np.full(int(work.sequence.max()) + 1, NONE, np.int32)
    waits = [
        *ordering.thread_waits(strands, endings),
        *ordering.waker_waits(work, strands, endings, no_push),
        *ordering.file_waits(work, strands, endings),
        *traffic.waits(strands),
    ]
    waiting, awaited = ordering.distinct([waits], strands.strand)
    follows = rows_of(strands.previous != NONE)
    return np.concatenate([waiting, follows]), np.concatenate([awaited, strands.previous[follows]])


def _arrived(traffic: Traffic) -> Ints:
    """The bytes, or datagrams, that a connection has received in all once each of its rows is through."""
    found = traffic.found
    units = np.where(traffic.udp[found.number], datagrams(traffic.amount), traffic.amount)
    return sum_through(np.where(found.kind == RECEIVE, units, 0), found.first)


def _graph(waiting: Rows, awaited: Rows, rows: int) -> dict[str, Rows]:
    order = stable_order(awaited)
    return {
        "waits": np.bincount(waiting, minlength=rows).astype(np.int32),
        "first_follower": _starts(awaited[order], rows),
        "followers": waiting[order],
    }


def _starts(ascending: Numbers, groups: int) -> Rows:
    """Where each group begins, and where the last ends."""
    return np.searchsorted(ascending, np.arange(groups + 1)).astype(np.int32)
