"""Names the files and connections of the agent's calls, and gives each one a consistent life."""

import ipaddress

import numpy as np
import pandas as pd

from tracemix.recorder.agent.log import RECORD, SORT_BITS, TEXT_START, Op, Records, Sort, has_op
from tracemix.traces.labels import file_label
from tracemix.traces.table import Ints, Mask


def is_network(calls: Records) -> Mask:
    sort = calls["resource"] & SORT_BITS
    return np.asarray((sort == Sort.TCP) | (sort == Sort.UDP))


def label_calls(calls: Records, records: Records) -> tuple[Ints, list[str]]:
    """For each call an index into the list of labels. A file is known by its path, a connection by its socket."""
    names = _names(records)
    codes, keys = pd.factorize(calls["resource"])
    first_name = names.drop_duplicates("resource").set_index("resource")["name"].to_dict()
    index: dict[str, int] = {}
    of_key = [
        index.setdefault(_label(key, first_name.get(key, b""), number), len(index))
        for number, key in enumerate(keys.tolist(), 1)
    ]
    labels = np.array(of_key, np.int64)[codes]

    # An inode outlives its file, so where it had several names the one at the time of the call counts.
    files = names[~np.isin(names["resource"] & SORT_BITS, (Sort.TCP, Sort.UDP))]
    files = files[files.groupby("resource")["name"].transform("nunique") > 1]
    rows = np.flatnonzero(np.isin(keys, files["resource"])[codes])
    rows = rows[np.argsort(calls["t"][rows], kind="stable")]
    files = files.assign(label=[index.setdefault(_label(Sort.FILE, name, 0), len(index)) for name in files["name"]])
    uses = pd.DataFrame({"t": calls["t"][rows], "resource": calls["resource"][rows]})
    named = pd.merge_asof(uses, files, on="t", by="resource")["label"].to_numpy(float)
    labels[rows] = np.where(np.isnan(named), labels[rows], named)
    return labels, list(index)


def _names(records: Records) -> pd.DataFrame:
    parts = records[has_op(records, Op.NAME, Op.MORE)]
    text = parts.view(np.uint8).reshape(-1, RECORD.itemsize)[:, TEXT_START:].tobytes() + b"\0"
    heads = np.flatnonzero(parts["op"] == Op.NAME)
    starts = (heads * (RECORD.itemsize - TEXT_START)).tolist()
    names = pd.Series([text[start : text.index(0, start)] for start in starts], dtype=object)
    table = pd.DataFrame({"t": parts["t"][heads], "resource": parts["resource"][heads], "name": names})
    return table.sort_values("t", kind="stable")


def _label(key: int, name: bytes, number: int) -> str:
    sort = Sort(key & SORT_BITS)
    if sort in (Sort.TCP, Sort.UDP):
        return f"{sort.name.lower()}/{_peer(bytes.fromhex(name.decode()))}#{number}"
    return file_label(name.decode(errors="backslashreplace").removesuffix(" (deleted)") or f"unnamed#{number}")


def _peer(address: bytes) -> str:
    """The host and port of a sockaddr_in or sockaddr_in6."""
    if not address:
        return "any"
    host = ipaddress.IPv4Address(address[4:8]) if len(address) == 8 else f"[{ipaddress.IPv6Address(address[8:24])}]"
    return f"{host}:{int.from_bytes(address[2:4])}"


def tidy_connections(calls: Records, records: Records) -> Records:
    """Network calls with one connect, which has its round trip, and one close for each connection that came about."""
    calls = calls[np.lexsort((calls["t"], calls["resource"]))]
    resource, connects, closes = calls["resource"], has_op(calls, Op.CONNECT), has_op(calls, Op.CLOSE)
    first, last = np.diff(resource, prepend=0) != 0, np.diff(resource, append=0) != 0
    trips = records[has_op(records, Op.ROUND_TRIP)]
    round_trip = pd.Series(trips["amount"]).groupby(trips["resource"]).first()

    rows = np.flatnonzero(connects & first)
    trip = round_trip.reindex(resource[rows], fill_value=0).to_numpy(np.int64)
    until_used = np.where(last[rows], trip, np.roll(calls["t"], -1)[rows] - calls["t"][rows])
    calls["amount"][rows] = trip
    # A connect that does not block returns at once, and is done a round trip later.
    calls["dur"][rows] = np.maximum(calls["dur"][rows], np.minimum(trip, until_used))

    real = np.isin(resource, np.concatenate([resource[~connects & ~closes], resource[rows[trip > 0]]]))
    tidy: Records = calls[real & (first | ~connects) & (last | ~closes)]
    return tidy


def surplus_closes(calls: Records, labels: Ints) -> Mask:
    """Closes of a file that close only a copy of its descriptor, which dup() or fork() made."""
    order = np.lexsort((calls["t"], labels))
    op, label = calls["op"][order], labels[order]
    marks = np.flatnonzero((op == Op.OPEN) | (op == Op.CLOSE))
    others = np.flatnonzero((op != Op.CLOSE) & (op != Op.DELETE))
    following = np.append(others, -1)[np.searchsorted(others, marks)]
    used_later = (following >= 0) & (label[following] == label[marks]) & (op[following] != Op.OPEN)

    surplus = np.zeros(len(calls), bool)
    current, depth = -1, 0
    columns = (order[marks], label[marks], op[marks] == Op.OPEN, used_later)
    for row, file, opens, used in zip(*(column.tolist() for column in columns), strict=True):
        if file != current:
            current, depth = file, 0
        if opens:
            depth += 1
        elif depth == 0 or (depth == 1 and used):
            surplus[row] = True
        else:
            depth -= 1
    return surplus
