"""Turns the agent's log into a trace."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tracemix.recorder.agent.bursts import find_bursts
from tracemix.recorder.agent.holds import Cuts, close_holds
from tracemix.recorder.agent.log import RECORD, Op, Records, has_op
from tracemix.recorder.agent.resources import is_network, label_calls, surplus_closes, tidy_connections
from tracemix.traces.table import KIND_CODE, KIND_TYPE, WORK_KINDS, Meta, Source, Trace, make_trace, sources_for

SOURCE = Source("frida")
WORK_SOURCES = sources_for(WORK_KINDS, SOURCE)

_FILE_KINDS = {
    Op.CPU: "cpu",
    Op.OPEN: "file_open",
    Op.READ: "file_read",
    Op.WRITE: "file_write",
    Op.SYNC: "file_sync",
    Op.CLOSE: "file_close",
    Op.DELETE: "file_delete",
}
_NET_KINDS = {Op.CONNECT: "net_connect", Op.READ: "net_recv", Op.WRITE: "net_send", Op.CLOSE: "net_close"}
_KIND_CODES = np.array(
    [[KIND_CODE[kinds[Op(op)]] if op in kinds else -1 for op in range(len(Op))] for kinds in (_FILE_KINDS, _NET_KINDS)],
    np.int8,
)


def decode(records: Records, start: int, end: int, app: str, meta: Meta) -> tuple[Trace, Cuts]:
    """The trace of the boot clock's span from `start` to `end`, with real names, and the time left out of it."""
    holds = records[has_op(records, Op.HOLD)]
    calls, labels, names = _calls(records)
    bursts = find_bursts(records)
    # A long log takes gigabytes, so each array goes as soon as it has served.
    del records
    bursts["offset"] = -1
    labels = np.concatenate([np.full(len(bursts), len(names), np.int32), labels])
    rows = np.concatenate([bursts, calls])
    del bursts, calls
    _clip(rows, start, end)
    order = np.flatnonzero(rows["dur"] >= 0)
    order = order[np.argsort(rows["t"][order], kind="stable")]
    for field in RECORD.names or ():
        rows[field][: len(order)] = rows[field][order]
    rows, labels = rows[: len(order)], labels[order]
    del order

    cuts = close_holds(rows, holds)
    threads, tids = pd.factorize(rows["tid"])
    columns = {
        "t_ns": rows["t"] - start,
        "dur_ns": rows["dur"].copy(),
        "app": app,
        "thread": pd.Categorical.from_codes(threads, pd.Index(tids.astype(str))),
        "kind": pd.Categorical.from_codes(_KIND_CODES[is_network(rows).view(np.int8), rows["op"]], dtype=KIND_TYPE),
        "resource": pd.Categorical.from_codes(labels, pd.Index([*names, ""])).remove_unused_categories(),
        "amount": rows["amount"].copy(),
        "offset": rows["offset"].copy(),
    }
    del rows
    duration = int(cuts.close(np.array([end]))[0]) - start
    return make_trace(columns, replace(meta, duration_ns=duration)), cuts


def _calls(records: Records) -> tuple[Records, NDArray[np.int32], list[str]]:
    """The calls that become rows, and for each an index into the list of labels."""
    calls = records[has_op(records, Op.OPEN, Op.READ, Op.WRITE, Op.SYNC, Op.CLOSE, Op.DELETE, Op.CONNECT)]
    network = is_network(calls)
    files = int((~network).sum())
    if network.any():
        calls = np.concatenate([calls[~network], tidy_connections(calls[network], records)])
    labels, names = label_calls(calls, records)
    kept = np.ones(len(calls), bool)
    kept[:files] = ~surplus_closes(calls[:files], labels[:files])
    return calls[kept], labels[kept].astype(np.int32), names


def _clip(rows: Records, start: int, end: int) -> None:
    """Cut rows to the span, a burst's work in proportion. A row outside it gets a negative duration."""
    rows["dur"] = np.maximum(rows["dur"], 0)
    edge = np.flatnonzero((rows["t"] < start) | (rows["t"] + rows["dur"] > end))
    t, dur = rows["t"][edge], rows["dur"][edge]
    inside = np.minimum(t + dur, end) - np.maximum(t, start)
    rows["amount"][edge] = rows["amount"][edge] * np.where(rows["op"][edge] == Op.CPU, inside / np.maximum(dur, 1), 1)
    rows["t"][edge], rows["dur"][edge] = np.maximum(t, start), inside
