"""Estimates the payload in counters that hold whole IP packets."""

from dataclasses import replace

import numpy as np

from tracemix.traces.table import NET_KINDS, Trace

# IPv4 and TCP with time stamps. A bare acknowledgement has this size, so it counts as no payload.
HEADER_BYTES = 52
FULL_PACKET_BYTES = 1500


def as_payload(trace: Trace) -> Trace:
    """`trace` with network amounts as payload. An IP row holds its packet count in `offset`."""
    sources = trace.meta.sources
    in_ip = [kind for kind in NET_KINDS if kind in sources and sources[kind].bytes == "ip"]
    if not in_ip:
        return trace
    rows = trace.is_kind(*{"net_send", "net_recv"}.intersection(in_ip))
    amount, offset = trace.ints("amount"), trace.ints("offset")
    packets = np.where(offset > 0, offset, -(-amount // FULL_PACKET_BYTES))
    payload = np.where(rows, np.maximum(amount - packets * HEADER_BYTES, 0), amount)
    return trace.with_columns(amount=payload, offset=np.where(rows, -1, offset)).with_meta(
        sources={**sources, **{kind: replace(sources[kind], bytes="payload") for kind in in_ip}},
        notes=[*trace.meta.notes, f"Network payload is estimated: IP bytes less {HEADER_BYTES} for each packet."],
    )
