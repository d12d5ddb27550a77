"""Both ends of the network in a plan: the order of sends and receives, tag padding, and the remote host's script."""

import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from tracemix.remote_host.script import Script
from tracemix.remote_host.tag import TAG_BYTES, UDP_HEADER_BYTES
from tracemix.replayer.connections import CONNECT, RECEIVE, SEND, Connections, connections_of
from tracemix.replayer.groups import (
    NONE,
    Numbers,
    Rows,
    ends_group,
    pick,
    rows_of,
    stable_order,
    sum_through,
    whole_groups,
)
from tracemix.replayer.ordering import Strands, Waits, barrier_waits
from tracemix.replayer.workload import Timeline, Work
from tracemix.traces.arrays import starts_group
from tracemix.traces.labels import resource_classes
from tracemix.traces.table import Ints, Mask, Trace

# As in the engine's Payload: a larger amount travels as several datagrams of equal size.
MOST_DATAGRAM_BYTES = 65_000
# A read of this size that its thread did not wait for took data that had come with the read before.
BACKLOG_BYTES = 1024
BACKLOG_IDLE_NS = 20_000


@dataclass(frozen=True, eq=False)
class Traffic:
    """The network actions of `work`. All arrays but `udp` follow `found.rows`."""

    work: Work
    found: Connections
    udp: Mask
    amount: Ints

    def pieces(self) -> Iterator["Traffic"]:
        """A few connections at a time, numbered from 0."""
        found = self.found
        for piece in whole_groups(found.number):
            number = found.number[piece]
            some = Connections(found.rows[piece], found.kind[piece], number - number[0])
            yield Traffic(self.work, some, self.udp[number[0] : number[-1] + 1], self.amount[piece])

    def padding(self) -> Ints:
        """Bytes added where the app sent too few to hold the tag."""
        found, udp = self.found, self.udp[self.found.number]
        sends, made_in_run = found.kind == SEND, ~found.open_before[found.number]
        sent = np.where(sends, self.amount, 0)
        # The tag must be whole before the first receive: the last action before that one makes up what is missing.
        opening = rows_of((sends | (found.kind == CONNECT)) & (found.last_before(RECEIVE) == NONE) & made_in_run)
        last = opening[ends_group(found.number[opening])]
        used = np.bincount(found.number[sends | (found.kind == RECEIVE)], minlength=len(self.udp)) > 0
        last = last[used[found.number[last]]]
        padding = np.zeros(len(sent), np.int64)
        padding[last] = np.where(udp[last], UDP_HEADER_BYTES, TAG_BYTES - sum_through(sent, found.first)[last]).clip(0)
        return np.where(udp & sends, (UDP_HEADER_BYTES - sent).clip(0), padding)

    def requests(self) -> Numbers:
        """For each receive, the place of the last send or connect that had ended when it began."""
        found = self.found
        last = found.last_before(CONNECT, SEND)
        start, end, request = self.work.start[found.rows], self.work.end[found.rows], last.copy()
        unfinished = rows_of(found.kind == RECEIVE)
        while len(unfinished := unfinished[pick(end, request[unfinished]) > start[unfinished]]):
            request[unfinished] = last[request[unfinished]]
        return request

    def waits(self, strands: Strands) -> list[Waits]:
        """A stream's byte order, a reply after its request, and everything between connect and close."""
        found, rows = self.found, self.found.rows
        sends, receives = found.kind == SEND, found.kind == RECEIVE
        requests, earlier_receive = self.requests(), found.last_before(RECEIVE)
        replies = receives & (requests > earlier_receive)
        return [
            (rows[sends], pick(rows, found.last_before(SEND)[sends])),
            (rows[receives], pick(rows, earlier_receive[receives])),
            (rows[replies], rows[requests[replies]]),
            *barrier_waits(self.work, strands, rows, found.number),
        ]

    def arming(self, pushes: Rows) -> Numbers:
        """For each push, the action after which it can listen, or NONE for one that listens from the start."""
        before = np.full(len(self.work), NONE, np.int32)
        before[self.found.rows] = pick(self.found.rows, self.found.last_before(CONNECT, RECEIVE))
        return before[pushes]


def traffic_of(trace: Trace, work: Work) -> Traffic:
    found = connections_of(work.kind, work.resource)
    rows = work.row[found.rows]
    udp = np.asarray(resource_classes(trace) == "udp")[trace.codes("resource")[rows[found.first]]]
    return Traffic(work, found, udp, trace.ints("amount")[rows])


def datagrams(amount: Ints) -> Ints:
    return np.maximum(1, -(-amount // MOST_DATAGRAM_BYTES))


def host_script(
    traffic: Traffic, times: Timeline, planned: Callable[[Rows], Ints], strands: Strands, pushes: Rows, end_ns: int
) -> Script:
    """A step for each receive. `planned` gives the planned start of actions."""
    connects = traffic.amount[traffic.found.kind == CONNECT]
    typical_round_trip = int(np.median(connects[connects > 0])) if connects.any() else 0
    idle = _idle_through(traffic.work, strands) if times.timing == "anchored" else None
    counts, parts = [np.zeros(1, np.int64)], []
    for piece in traffic.pieces():
        steps = _steps(piece, planned(piece.found.rows), pushes, typical_round_trip, strands, idle)
        steps = _split_datagrams(_merged(steps, piece.udp), piece.udp)
        counts.append(np.bincount(steps.number, minlength=len(piece.udp)))
        parts.append([steps.awaited, steps.wait, steps.send, steps.push])
    awaited, wait, send, push = (np.concatenate([part.pop(0) for part in parts]) for _ in range(4))
    return Script(
        secrets.token_bytes(16), traffic.udp, np.concatenate(counts).cumsum(), awaited, wait, send, push, end_ns
    )


def _steps(
    traffic: Traffic, planned: Ints, pushes: Rows, typical_round_trip: int, strands: Strands, idle: Ints | None
) -> "_Steps":
    found, work = traffic.found, traffic.work
    places = rows_of(found.kind == RECEIVE)
    number, sequence = found.number[places], work.sequence[found.rows]
    request, earlier = traffic.requests()[places], found.last_before(RECEIVE)[places]
    trigger = np.maximum(request, earlier)
    is_push = np.isin(found.rows[places], pushes)
    # What follows nothing in its own sequence has only its time to go by.
    timed = is_push | (pick(sequence, trigger) != sequence[places])

    arrival = planned[places]
    if idle is not None:
        backlog = _backlog(traffic, strands, idle, places, earlier) & (trigger == earlier) & ~timed
        arrival = arrival[np.maximum.accumulate(np.where(backlog, 0, np.arange(len(places))))]
    request_end = pick(planned + work.end[found.rows] - work.start[found.rows], request, 0)
    known = np.where(found.open_before, 0, traffic.amount[found.first])
    round_trip = np.where(known > 0, known, typical_round_trip)
    ready = np.maximum(request_end + round_trip[number], np.where(earlier != NONE, np.roll(arrival, 1), 0))
    if idle is None:
        # In absolute timing a reply aims at its own time, so that one late request does not delay all that follow.
        arrival, timed = np.where(timed, arrival, arrival - round_trip[number]).clip(0), np.ones_like(timed)
    return _Steps(
        number=number,
        awaited=np.where(is_push, 0, pick(_client_total(traffic), request, 0)),
        wait=np.where(timed, 0, (arrival - ready).clip(0)),
        send=traffic.amount[places],
        push=np.where(timed, arrival, NONE),
    )


@dataclass(frozen=True, eq=False)
class _Steps:
    number: Numbers
    awaited: Ints
    wait: Ints
    send: Ints
    push: Ints


def _client_total(traffic: Traffic) -> Ints:
    """What the host has had once each action is through: bytes, or datagrams, tags included."""
    found, udp = traffic.found, traffic.udp[traffic.found.number]
    wire = np.where(found.kind == SEND, traffic.amount, 0) + traffic.padding()
    units = np.where(udp & (wire > 0), datagrams(wire), wire)
    before_zero: Ints = np.where(udp, 1, TAG_BYTES) * found.open_before[found.number]
    return sum_through(units, found.first) + before_zero


def _idle_through(work: Work, strands: Strands) -> Ints:
    """A running sum along each strand of its idle time."""
    idle = np.where(strands.previous == NONE, 0, work.start - work.end[strands.previous])
    order = stable_order(strands.strand)
    idle[order] = np.cumsum(idle[order])
    return idle


def _backlog(traffic: Traffic, strands: Strands, idle: Ints, places: Rows, earlier: Rows) -> Mask:
    """Whether each receive's thread was busy ever since the connection's receive before it."""
    work = traffic.work
    rows, before = traffic.found.rows[places], pick(traffic.found.rows, earlier)
    candidate = (pick(strands.strand, before) == strands.strand[rows]) & (traffic.amount[places] >= BACKLOG_BYTES)
    allowed = np.maximum(BACKLOG_IDLE_NS, (work.start[rows] - work.start[before]) // 20)
    return np.asarray(candidate & ~traffic.udp[traffic.found.number[places]] & (idle[rows] - idle[before] <= allowed))


def _merged(steps: _Steps, udp: Mask) -> _Steps:
    """Joins the steps of a stream that leave together."""
    own = starts_group(steps.number) | starts_group(steps.awaited) | udp[steps.number]
    kept = rows_of(own | (steps.wait > 0) | (steps.push != NONE))
    send = np.add.reduceat(steps.send, kept) if len(kept) else steps.send
    return _Steps(steps.number[kept], steps.awaited[kept], steps.wait[kept], send, steps.push[kept])


def _split_datagrams(steps: _Steps, udp: Mask) -> _Steps:
    pieces = np.where(udp[steps.number], datagrams(steps.send), 1)
    source = np.repeat(np.arange(len(pieces)), pieces)
    first = starts_group(source)
    size, rest = np.divmod(steps.send[source], pieces[source])
    send = size + (sum_through(np.ones(len(source), np.int64), first) <= rest)
    wait, push = np.where(first, steps.wait[source], 0), np.where(first, steps.push[source], NONE)
    return _Steps(steps.number[source], steps.awaited[source], wait, send, push)
