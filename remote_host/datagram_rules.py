"""What a datagram means and who may be answered, without the socket."""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from tracemix.remote_host.payload import Payload
from tracemix.remote_host.play import Play
from tracemix.remote_host.runs import SYNC, HostedRun, Runs
from tracemix.remote_host.tag import TAG_BYTES, UDP_HEADER_BYTES

MAX_EARLY = 8192
# A datagram that comes after this many later gaps stays counted as lost.
MAX_GAPS = 256
MAX_REUSED_FLOWS = 65_536
_NUMBER_BYTES = UDP_HEADER_BYTES - TAG_BYTES


class Sender(NamedTuple):
    """Where a datagram came from, and what the socket needs to answer from the same address."""

    address: tuple[Any, ...]
    route: tuple[tuple[int, int, bytes], ...] = ()


SendTo = Callable[[bytes, Sender], bool]


class DatagramRules:
    """Matches datagrams to their scripts by tag and number."""

    def __init__(self, runs: Runs, payload: Payload, send_to: SendTo) -> None:
        self.runs, self.payload, self.send_to = runs, payload, send_to
        self.flows: dict[object, _Flow] = {}
        self.reused_flows: dict[object, _Flow] = {}
        self._early: deque[tuple[str, int, int, int, Sender]] = deque(maxlen=MAX_EARLY)
        runs.on_proof = self._admit_early

    def feed(self, data: bytes, sender: Sender, now: int) -> None:
        found = self.runs.find(data[:TAG_BYTES]) if len(data) >= UDP_HEADER_BYTES else None
        if found is None:
            return
        run, connection = found
        if connection != SYNC and run.udp[connection]:
            number = int.from_bytes(data[TAG_BYTES:UDP_HEADER_BYTES], "little")
            self._take(run, connection, number, len(data), sender, now)

    def _admit_early(self, now: int) -> None:
        """An engine may tag its open connections first, and prove its address afterwards."""
        early = list(self._early)
        self._early.clear()
        for run_id, connection, number, size, sender in early:
            if run := self.runs.by_id.get(run_id):
                run.datagrams_unproved -= 1
                self._take(run, connection, number, size, sender, now)

    def _take(self, run: HostedRun, connection: int, number: int, size: int, sender: Sender, now: int) -> None:
        if sender.address[0] not in run.proved:
            run.datagrams_unproved += 1
            self._early.append((run.id, connection, number, size, sender))
            return
        traffic = run.after if now >= run.zero_ns else run.before
        traffic.datagrams_received += 1
        traffic.udp_bytes_received += size
        self._flow(run, connection, number, sender).take(number, sender, now)

    def _flow(self, run: HostedRun, connection: int, number: int, sender: Sender) -> "_Flow":
        if run.client_total is None:
            key: object = (run.id, connection)
            return self.flows.get(key) or _Flow(self, self.flows, key, run, connection, sender)
        # A pooled socket plays one script after another, and each play counts from 0 again.
        flows, key = self.reused_flows, (run.id, sender.address)
        flow = flows.get(key)
        if flow is not None:
            if flow.connection == connection and number > 0:
                return flow
            flow.close()
        elif len(flows) >= MAX_REUSED_FLOWS:
            next(iter(flows.values())).close()
        return _Flow(self, flows, key, run, connection, sender)


class _Flow:
    """The datagrams of one connection."""

    def __init__(
        self,
        rules: DatagramRules,
        flows: dict[object, "_Flow"],
        key: object,
        run: HostedRun,
        connection: int,
        sender: Sender,
    ) -> None:
        self._rules, self._flows, self._key, self._run = rules, flows, key, run
        self.connection = connection
        self._sender = sender
        self._gaps: deque[range] = deque(maxlen=MAX_GAPS)
        self.play = Play(run, connection, rules.runs.timers, self._send)
        flows[key] = self
        run.open.add(self)

    def take(self, number: int, sender: Sender, now: int) -> None:
        # A NAT may have given the connection a new port.
        self._sender = sender
        if number >= self.play.received:
            self._miss(range(self.play.received, number))
            self.play.reach(number + 1, now)
        elif gap := next((gap for gap in self._gaps if number in gap), None):
            self._gaps.remove(gap)
            self._run.datagrams_missing -= len(gap)
            self._miss(range(gap.start, number))
            self._miss(range(number + 1, gap.stop))

    def _miss(self, gap: range) -> None:
        if gap:
            self._gaps.append(gap)
            self._run.datagrams_missing += len(gap)

    def close(self) -> None:
        self.play.stop()
        del self.play  # it refers back to this flow, and the cycle would keep the run in memory
        del self._flows[self._key]
        self._run.open.discard(self)

    def _send(self, size: int, number: int, now: int) -> None:
        head = number.to_bytes(_NUMBER_BYTES, "little")[:size]
        if self._rules.send_to(head + self._rules.payload.take(size - len(head)), self._sender):
            traffic = self._run.after if now >= self._run.zero_ns else self._run.before
            traffic.datagrams_sent += 1
            traffic.udp_bytes_sent += size
