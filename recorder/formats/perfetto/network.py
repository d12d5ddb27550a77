"""Android's network packet events, which give a uid, ports and the IP length, but no addresses."""

from array import array
from typing import Any

import numpy as np

from tracemix.recorder.formats.perfetto.tasks import Tasks
from tracemix.recorder.formats.rows import labels, rows
from tracemix.traces.table import KIND_CODE, Trace

_PROTOCOLS = {6: "tcp", 17: "udp"}
_EGRESS = 2
_STATE_CLEARED = 1
_TRANSLATOR_UID = 1029


class NetworkEvents:
    def __init__(self) -> None:
        self._contexts: dict[int, dict[int, Any]] = {}
        self._flows: dict[tuple[int, str, int, int], int] = {}
        self._packets = array("q")
        self.unknown = 0

    def add(self, packet: Any) -> None:
        if packet.sequence_flags & _STATE_CLEARED:
            self._contexts.pop(packet.trusted_packet_sequence_id, None)
        contexts = self._contexts.setdefault(packet.trusted_packet_sequence_id, {})
        contexts.update({entry.iid: _context(entry.ctx) for entry in packet.interned_data.packet_context})
        t_ns, bundle = packet.timestamp, packet.network_packet_bundle
        if packet.HasField("network_packet"):
            self._add(_context(packet.network_packet), [(t_ns, 0, packet.network_packet.length, 1)])
        elif not packet.HasField("network_packet_bundle"):
            return
        elif bundle.HasField("iid") and bundle.iid not in contexts:
            self.unknown += 1
        else:
            found = [
                (t_ns + at, 0, size, 1)
                for at, size in zip(bundle.packet_timestamps, bundle.packet_lengths, strict=False)
            ]
            if bundle.HasField("total_length"):
                found = [(t_ns, bundle.total_duration, bundle.total_length, bundle.total_packets)]
            self._add(contexts[bundle.iid] if bundle.HasField("iid") else _context(bundle.ctx), found)

    def _add(self, context: Any, packets: list[tuple[int, int, int, int]]) -> None:
        if context is not None:
            flow = self._flows.setdefault(context[0], len(self._flows))
            for packet in packets:
                if max(packet) < 2**62 and min(packet) >= 0:
                    self._packets.extend((*packet, flow, context[1]))

    def span(self) -> list[int]:
        return [min(self._packets[::6]), max(self._packets[::6])] if self._packets else []

    def rows(self, tasks: Tasks, zero_ns: int) -> Trace:
        """Amounts are IP bytes, with the number of packets in `offset`."""
        t_ns, dur_ns, amount, count, flow, kind = np.frombuffer(self._packets, np.int64).reshape(-1, 6).T
        names = [f"{protocol}/port {local} to {remote} of {uid}" for uid, protocol, local, remote in self._flows]
        return rows(
            kind,
            t_ns - zero_ns,
            dur_ns=dur_ns,
            amount=amount,
            offset=count,
            resource=labels(flow, names),
            thread=labels(flow, names),
            app=labels(flow, [tasks.app_of_uid(key[0]) for key in self._flows]),
        )


def _context(event: Any) -> tuple[tuple[int, str, int, int], int] | None:
    """The flow and the kind. Loopback, and the translator's IPv6 copies of IPv4 packets, are not traffic."""
    if event.ip_proto not in _PROTOCOLS or event.network_interface == b"lo" or event.uid == _TRANSLATOR_UID:
        return None
    flow = event.uid, _PROTOCOLS[event.ip_proto], event.local_port, event.remote_port
    return flow, KIND_CODE["net_send" if event.direction == _EGRESS else "net_recv"]
