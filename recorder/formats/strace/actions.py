"""Turns calls, whose files and sockets are known, into the rows of a trace."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from tracemix.recorder.formats.base import UNNAMED, uid_app
from tracemix.recorder.formats.rows import labels, rows
from tracemix.recorder.formats.strace.calls import IN_PROGRESS, NAMES, NO_WAIT, Calls, Op
from tracemix.recorder.formats.strace.descriptors import Descriptors, Opened, Process
from tracemix.traces.table import KIND_CODE, MAX_AMOUNT, Ints, Mask, Trace

FILE_OPS = {
    "file_open": (Op.OPEN,),
    "file_read": (Op.READ, Op.READ_AT),
    "file_write": (Op.WRITE, Op.WRITE_AT),
    "file_sync": (Op.SYNC,),
    "file_close": (Op.CLOSE,),
    "file_delete": (Op.DELETE,),
}
NET_OPS = {
    "net_connect": (Op.CONNECT, Op.ACCEPT, Op.SOCKET),
    "net_send": (Op.SEND, Op.WRITE),
    "net_recv": (Op.RECEIVE, Op.READ),
    "net_close": (Op.CLOSE,),
}
_TRANSFERS = (Op.READ, Op.WRITE, Op.RECEIVE, Op.SEND, Op.READ_AT, Op.WRITE_AT)
_WAKE_UP_BYTES = 8
_LONGEST_ROUND_TRIP_NS = 10**9


def actions(calls: Calls, found: Descriptors) -> tuple[Trace, list[str]]:
    """The rows, and notes on what had to be guessed."""
    calls = _plain_transfers(calls, found)
    notes = _guess_sorts(calls, found.opened)
    sorts = pd.Index([opened.sort for opened in found.opened])
    is_file, is_net = sorts == "file", sorts.isin(["tcp", "udp"])
    op, used = calls["op"], calls["used"]
    kind = np.select([is_file[used], is_net[used]], [_kinds(FILE_OPS)[op], _kinds(NET_OPS)[op]], -1)
    transfer = np.isin(op, _TRANSFERS)
    kind[transfer & (calls["result"] == 0)] = -1
    amount = np.where(transfer, calls["result"], calls["name"] == NAMES.index("fdatasync"))
    _keep_one_connect(calls, kind, amount, transfer & (kind >= 0))
    _keep_last_close(calls, kind)
    # A receive begins when its data arrived.
    received = kind == KIND_CODE["net_recv"]
    calls["t_ns"][received] += calls["dur_ns"][received]
    calls["dur_ns"][received] = 0
    keep = kind >= 0
    resources, numbers = pd.factorize(used[keep])
    threads, tids = pd.factorize(calls["tid"][keep])
    apps = {process: _app(process) for process in set(found.processes.values())}
    if len(named := set(apps.values()) - {UNNAMED}) == 1:
        apps = dict.fromkeys(apps, named.pop())
    trace = rows(
        kind[keep],
        calls["t_ns"][keep],
        dur_ns=calls["dur_ns"][keep],
        amount=amount[keep],
        offset=np.where(transfer & is_file[used], calls["offset"], -1)[keep],
        resource=labels(resources, [found.opened[number].label() for number in numbers.tolist()]),
        thread=labels(threads, [str(tid) for tid in tids.tolist()]),
        app=labels(threads, [apps[found.processes[tid]] for tid in tids.tolist()]),
    )
    return trace, notes


def _kinds(ops: dict[str, tuple[Op, ...]]) -> Any:
    table = np.full(len(Op), -1, np.int8)
    for kind, members in ops.items():
        table[list(members)] = KIND_CODE[kind]
    return table


def _plain_transfers(calls: Calls, found: Descriptors) -> Calls:
    """Batches of messages as one send or receive, and a copy as a read and a write."""
    op, last = calls["op"], calls["last"]
    at = np.isin(op, (Op.READ_AT, Op.WRITE_AT))
    # Old strace on 32-bit ARM takes the register that pads the offset for its lower half.
    last = last >> 32 if (last[at] >= 2**42).any() else last
    calls["used"] = np.array(found.used, np.int32)
    calls["offset"] = np.minimum(np.where(at, last, found.offsets), MAX_AMOUNT)
    calls["result"][list(found.amounts)] = list(found.amounts.values())
    batches = op == Op.MESSAGES
    op[batches] = np.where(calls["name"][batches] == NAMES.index("sendmmsg"), Op.SEND, Op.RECEIVE)
    op[op == Op.COPY] = Op.WRITE
    if not found.extra:
        return calls
    copies, sources, offsets = np.array(found.extra).T
    reads = {name: column[copies] for name, column in calls.items()}
    reads.update(op=Op.READ, used=sources, offset=offsets, dur_ns=0)
    return {name: np.insert(column, copies, reads[name]) for name, column in calls.items()}


def _guess_sorts(calls: Calls, opened: list[Opened]) -> list[str]:
    """Decide from its use what a descriptor is that was open before the log began."""
    op, used = calls["op"], calls["used"]

    def some(where: Mask) -> Mask:
        return np.bincount(used[where], minlength=len(opened)) > 0

    messages, transfer = np.isin(op, (Op.SEND, Op.RECEIVE)), np.isin(op, _TRANSFERS)
    stored = some(np.isin(op, (Op.READ_AT, Op.WRITE_AT, Op.SEEK, Op.LONG_SEEK, Op.SYNC)))
    socket = some(messages | (op == Op.POLL))
    # Android's display and input channels are local sockets that are never waited on, and its log takes only writev.
    waited_on = some(messages & (calls["flags"] & NO_WAIT == 0) & (calls["result"] > 0))
    data = some(transfer & (calls["result"] > _WAKE_UP_BYTES) & (calls["name"] != NAMES.index("writev")))
    active = some(transfer & (calls["result"] > 0))
    guesses: Counter[str] = Counter()
    for one in opened:
        if one.sort in ("unknown", "socket"):
            number = one.number
            if one.sort == "socket" or socket[number]:
                one.sort = "tcp" if waited_on[number] else "other"
            else:
                one.sort = "file" if one.fd > 2 and (stored[number] or data[number]) else "other"
            guesses[one.sort] += bool(active[number]) and one.fd > 2
    if not guesses.total():
        return []
    return [
        f"Descriptors that the log does not show being opened were judged by their use: {guesses['file']} as files, "
        f"{guesses['tcp']} as TCP, {guesses['other']} as neither. strace -yy avoids the guess."
    ]


def _keep_one_connect(calls: Calls, kind: Any, amount: Ints, moved: Mask) -> None:
    """One connect for each socket that moved data, or else its creation; `amount` becomes the round trip."""
    op, used = calls["op"], calls["used"]
    net = np.isin(kind, [KIND_CODE[name] for name in NET_OPS])
    kind[net & ~np.isin(used, used[moved & net])] = -1
    uses = np.flatnonzero(net & moved)
    first_use = pd.Series(uses).groupby(used[uses]).min()
    candidates = np.flatnonzero(kind == KIND_CODE["net_connect"])
    kind[candidates] = -1
    candidates = candidates[candidates < first_use[used[candidates]].to_numpy()]
    candidates = candidates[np.argsort(op[candidates] == Op.SOCKET, kind="stable")]
    connects = candidates[np.unique(used[candidates], return_index=True)[1]]
    kind[connects] = KIND_CODE["net_connect"]
    amount[connects] = np.where(op[connects] == Op.CONNECT, calls["dur_ns"][connects], 0)
    calls["dur_ns"][connects[op[connects] == Op.ACCEPT]] = 0
    # A connect that does not block is done when the program next asks about the socket or uses it.
    waiting = connects[calls["flags"][connects] & IN_PROGRESS > 0]
    later = np.flatnonzero((net & moved) | (op == Op.POLL))
    later = later[later > pd.Series(waiting, used[waiting]).reindex(used[later], fill_value=len(op)).to_numpy()]
    waited = (
        pd.Series(calls["t_ns"][later]).groupby(used[later]).min()[used[waiting]].to_numpy() - calls["t_ns"][waiting]
    )
    amount[waiting] = calls["dur_ns"][waiting] = np.where(waited < _LONGEST_ROUND_TRIP_NS, np.maximum(waited, 0), 0)


def _keep_last_close(calls: Calls, kind: Any) -> None:
    """A close counts if nothing follows it, since dup and fork make several descriptors for one open file."""
    kept = np.flatnonzero(kind >= 0)
    earlier = kept[pd.Index(calls["used"][kept]).duplicated("last")]
    kind[earlier[calls["op"][earlier] == Op.CLOSE]] = -1


def _app(process: Process) -> str:
    """An Android app shows itself by the uid that it takes, and by the private folder that it uses most."""
    while process.uid is None and not process.app_folders and process.parent:
        process = process.parent
    if process.app_folders:
        return process.app_folders.most_common(1)[0][0]
    return UNNAMED if process.uid is None else uid_app(process.uid)


def uids_of(found: Descriptors) -> dict[str, int]:
    return {_app(process): process.uid for process in found.processes.values() if process.uid is not None}
