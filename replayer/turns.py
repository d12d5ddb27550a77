"""Which waits are only threads taking turns at a lock or a file, in an order that another network would change."""

import numpy as np

from tracemix.replayer.groups import NONE, Rows, pack, rows_of
from tracemix.replayer.ordering import Strands
from tracemix.replayer.workload import Work
from tracemix.traces.table import FILE_KINDS, KIND_CODE, Mask


def turns_among(work: Work, strands: Strands, waiting: Rows, awaited: Rows) -> Rows:
    """The waits between threads that each work through replies of their own, where neither needs the other's reply.

    The engine gives such a wait up while the awaited thread is in a receive, since it then holds nothing.
    """
    receives, strand = rows_of(work.is_kind("net_recv")), strands.strand
    first = np.full(int(strand.max(initial=0)) + 1, len(work), np.int32)
    last = np.full(len(first), NONE, np.int32)
    np.minimum.at(first, strand[receives], receives)
    np.maximum.at(last, strand[receives], receives)
    waits = rows_of(waiting <= last[strand[waiting]])
    own, other = waiting[waits], awaited[waits]
    replied = (first[strand[own]] < own) & (first[strand[other]] < other)
    waits = waits[replied & (work.sequence[own] == work.sequence[other])]

    own, other = waiting[waits], awaited[waits]
    keys = np.sort(pack(strand[receives], receives))
    others_reply = keys[np.searchsorted(keys, pack(strand[other], other)) - 1].astype(np.int32)
    # A thread that was idle when the other's reply came may have been waiting for just that.
    turn = work.end[strands.previous[own]] > work.end[others_reply]
    shared = turn & (work.resource[own] == work.resource[other]) & (work.kind[own] != KIND_CODE["cpu"])
    turn[shared] = _use_alike(work, strands, own[shared], other[shared])
    return np.asarray(waits[turn])


def _use_alike(work: Work, strands: Strands, own: Rows, other: Rows) -> Mask:
    """Whether the two threads do the same to their file, so that neither relies on the other to open or write it."""
    alike = work.is_kind(*FILE_KINDS)[own]
    for kind in ("file_open", "file_write", "file_close", "file_delete") if len(own) else ():
        rows = rows_of(work.is_kind(kind))
        doers = np.unique(pack(strands.strand[rows], work.resource[rows]))
        one, another = (np.isin(pack(strands.strand[at], work.resource[at]), doers) for at in (own, other))
        alike &= one == another
    return np.asarray(alike)
