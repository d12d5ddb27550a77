"""Which waits are only threads taking turns at a lock or a file, in an order that another network would change."""

import numpy as np

from tracemix.replayer.groups import NONE, Numbers, Rows, pack, pick, rows_of
from tracemix.replayer.ordering import Strands
from tracemix.replayer.workload import Work
from tracemix.traces.table import FILE_KINDS, Mask


def are_turns(work: Work, strands: Strands, waiting: Rows, awaited: Rows) -> Mask:
    """Waits between threads that each work through replies of their own, where neither needs the other's reply.

    The engine gives such a wait up while the awaited thread is in a receive, since it then holds nothing.
    """
    turns = np.zeros(len(waiting), bool)
    receives = rows_of(work.is_kind("net_recv"))
    keys = np.sort(pack(strands.strand[receives], receives))

    def receive(actions: Rows, step: int) -> Numbers:
        """The receive on each action's strand that comes before it (-1) or from it on (0)."""
        place = np.searchsorted(keys, pack(strands.strand[actions], actions)) + step
        found = pick(keys, np.where(place < len(keys), place, NONE))
        return np.where(found >> 32 == strands.strand[actions], found.astype(np.int32), NONE)

    receiving = np.bincount(strands.strand[receives], minlength=int(strands.strand.max(initial=0)) + 1) > 0
    waits = rows_of(receiving[strands.strand[waiting]] & receiving[strands.strand[awaited]])
    own, other = waiting[waits], awaited[waits]
    others_reply = receive(other, -1)
    between_replies = (receive(own, -1) != NONE) & (receive(own, 0) != NONE) & (others_reply != NONE)
    # A thread that was idle when the other's reply came may have been waiting for just that.
    unconcerned = pick(work.end, strands.previous[own]) > pick(work.end, others_reply)
    shared = work.resource[own] == work.resource[other]
    apart = work.is_kind("cpu")[own] | ~shared
    turns[waits] = (
        (work.sequence[own] == work.sequence[other])
        & between_replies
        & unconcerned
        & (apart | _use_alike(work, strands, own, other))
    )
    return turns


def _use_alike(work: Work, strands: Strands, own: Rows, other: Rows) -> Mask:
    """Whether the two threads do the same to their file, so that neither relies on the other to open or write it."""
    alike = work.is_kind(*FILE_KINDS)[own]
    for kind in ("file_open", "file_write", "file_close", "file_delete") if len(own) else ():
        rows = rows_of(work.is_kind(kind))
        doers = np.unique(pack(strands.strand[rows], work.resource[rows]))
        one, another = (np.isin(pack(strands.strand[at], work.resource[at]), doers) for at in (own, other))
        alike &= one == another
    return np.asarray(alike)
