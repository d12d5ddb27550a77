"""Turns captures into connections, with their sends and receives."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from tracemix.errors import UserError
from tracemix.recorder.formats.base import UNNAMED, Clock, Format, Options, Parsed, check_import_memory, uid_app
from tracemix.recorder.formats.pcap.flows import Flows, find_flows
from tracemix.recorder.formats.pcap.frames import NO_UID, CaptureFile, is_capture
from tracemix.recorder.formats.pcap.packets import ACK, FIN, RST, SYN, TCP, Address, Decoder, Packets
from tracemix.recorder.formats.pcap.streams import new_bytes
from tracemix.recorder.formats.rows import labels, rows, taken
from tracemix.traces.arrays import starts_group
from tracemix.traces.table import KIND_CODE, MAX_TIME_NS, NET_KINDS, Ints, Mask, Meta, Source, Trace, sources_for

_COPY_WITHIN_NS = 5 * 10**6
_NEVER = np.iinfo(np.int64).max

_BYTES_A_PACKET = 200


def parse_capture(paths: Sequence[Path], options: Options) -> Parsed:
    """The captures as one source, since a connection may run on from one file to the next."""
    decoder, files = Decoder(), [CaptureFile(path) for path in paths]
    count = 0
    for number, file in enumerate(files):
        for frames in file.blocks():
            count += len(frames.start)
            check_import_memory(paths[number].name, count * _BYTES_A_PACKET)
            decoder.add(frames, number)
    packets = decoder.packets()
    _check(packets, decoder, paths[0].name)
    packets = taken(packets, np.argsort(packets["t_ns"], kind="stable"))
    zero, last = int(packets["t_ns"][0]), int(packets["t_ns"][-1])
    packets["t_ns"] -= zero
    flows = find_flows(packets, decoder.addresses, options.phone_addresses)
    kept = np.flatnonzero(flows.wanted[flows.flow])
    packets = taken({**packets, "flow": flows.flow, "up": flows.up}, kept[np.argsort(flows.flow[kept], kind="stable")])
    packets = _without_copies(packets)
    connection = _connections(packets)
    figures = _count_once(packets, connection)
    names = {uid: name for file in files for uid, name in file.names.items()}
    named = bool((packets["uid"] != NO_UID).any())
    trace = _rows(packets, connection, _resources(flows, decoder.addresses), names if named else None)
    if figures["missed_bytes"]:
        flows.notes.append(f"The capture missed {figures['missed_bytes']:,} bytes of TCP, which are not counted.")
    meta = Meta(last - zero, sources_for(NET_KINDS, Source("pcap")), notes=flows.notes)
    counts = decoder.counts
    return Parsed(
        "pcap",
        Trace(trace.actions, meta),
        Clock(utc_ns=zero),
        {name: uid for uid, name in names.items()},
        understood=counts["packets"] - counts["unknown"],
        unknown=counts["unknown"] + sum(file.untimed for file in files),
        unit="packets",
        cut_off=any(file.cut_off for file in files),
        figures={"packets": counts["packets"], "not_ip_packets": counts["not_ip"], **figures},
        rank=90 if named else 75,
    )


def _check(packets: Packets, decoder: Decoder, name: str) -> None:
    times = packets["t_ns"]
    if not len(times) and decoder.unknown_links:
        raise UserError(
            f"{name} has link type {min(decoder.unknown_links)}",
            "Expected Ethernet, raw IP or Linux cooked frames: capture on the phone's or the router's own interface.",
        )
    if not len(times):
        raise UserError(f"{name} holds no whole TCP or UDP header", "Capture again, with a snap length of 96 or more.")
    if int(times.max()) - int(times.min()) > MAX_TIME_NS:
        raise UserError(f"The packets in {name} span more than a year", "Cut the capture where its clock was set.")


def _without_copies(packets: Packets) -> Packets:
    """Drop a packet that was just seen on another interface or in another file."""
    interface = packets["interface"]
    if interface.min(initial=0) == interface.max(initial=0) or len(pd.unique(interface)) == 1:
        return packets
    keys = [packets[name] for name in ("flags", "payload", "seq", "up", "flow")]
    order = np.lexsort(keys)
    copies = (np.diff(interface[order]) != 0) & (np.diff(packets["t_ns"][order]) < _COPY_WITHIN_NS)
    for key in keys:
        copies &= key[order][1:] == key[order][:-1]
    return taken(packets, np.delete(np.arange(len(order)), order[1:][copies]))


def _connections(packets: Packets) -> Ints:
    """Number the connections. A SYN with a new sequence number starts one on ports that were used before."""
    begins = starts_group(packets["flow"])
    opening = np.flatnonzero(packets["flags"] & (SYN | ACK) == SYN)
    begins[opening] |= starts_group(packets["flow"][opening]) | starts_group(packets["seq"][opening])
    return np.cumsum(begins) - 1


def _count_once(packets: Packets, connection: Ints) -> dict[str, int | float]:
    """Set `amount` to each packet's new bytes, and return the totals as other tools give them."""
    payload, up, tcp = packets["payload"].astype(np.int64), packets["up"], packets["protocol"] == TCP
    data = tcp & (payload > 0) & (packets["flags"] & RST == 0)
    seq = packets["seq"][data].astype(np.int64) + (packets["flags"][data] & SYN > 0)
    amount = packets["amount"] = np.where(tcp, 0, payload)
    amount[data], missed = new_bytes(connection[data] * 2 + up[data], seq, payload[data])
    figures: dict[str, int | float] = {}
    for name, way in (("up", up), ("down", ~up)):
        figures[f"tcp_{name}_bytes"] = int(payload[tcp & way].sum())
        figures[f"udp_{name}_bytes"] = int(payload[~tcp & way].sum())
        figures[f"retransmitted_{name}_bytes"] = int((payload - amount)[way].sum())
    return {**figures, "missed_bytes": missed}


def _resources(flows: Flows, addresses: Sequence[Address]) -> list[str]:
    hosts = [f"[{address}]" if address.version == 6 else str(address) for address in addresses]
    return [
        f"{'tcp' if protocol == TCP else 'udp'}/{hosts[remote >> 16]}:{remote & 0xFFFF}"
        for protocol, remote in zip(flows.protocol.tolist(), flows.remote.tolist(), strict=True)
    ]


def _rows(packets: Packets, connection: Ints, resources: list[str], names: dict[int, str] | None) -> Trace:
    t_ns, flags, up, bounds = packets["t_ns"], packets["flags"], packets["up"], np.flatnonzero(starts_group(connection))

    def earliest(where: Mask) -> Ints:
        return np.minimum.reduceat(np.where(where, t_ns, _NEVER), bounds)

    def latest(where: Mask) -> Ints:
        return np.maximum.reduceat(np.where(where, t_ns, -1), bounds)

    data, udp, handshake = packets["amount"] > 0, packets["protocol"][bounds] != TCP, flags & (SYN | ACK)
    began, answered = t_ns[bounds], earliest(handshake == SYN | ACK)
    asked = latest((handshake == SYN) & up & (t_ns <= answered[connection]))
    shook, last_data = (asked >= 0) & (answered < _NEVER), latest(data)
    opened = np.flatnonzero((answered < _NEVER) | ((last_data >= 0) & (udp | (flags[bounds] & SYN > 0))))
    closed_at = np.where(udp, last_data, np.maximum(earliest(flags & (FIN | RST) > 0), last_data))
    closed_at = np.maximum(closed_at, np.where(shook, answered, began))
    closed = np.flatnonzero((closed_at < _NEVER) & ((last_data >= 0) | (answered < _NEVER)))
    owner = np.r_[opened, connection[data], closed]
    uids, uid_values = pd.factorize(np.maximum.reduceat(packets["uid"], bounds))
    apps = [
        UNNAMED if names is None else "" if uid < 0 else names.get(uid, uid_app(uid)) for uid in uid_values.tolist()
    ]
    flows = packets["flow"][bounds].tolist()
    nothing = np.zeros(len(owner) - len(opened), np.int64)
    return rows(
        np.r_[
            np.full(len(opened), KIND_CODE["net_connect"]),
            np.where(up[data], KIND_CODE["net_send"], KIND_CODE["net_recv"]),
            np.full(len(closed), KIND_CODE["net_close"]),
        ],
        np.r_[began[opened], t_ns[data], closed_at[closed]],
        dur_ns=np.r_[np.where(shook, answered - began, 0)[opened], nothing],
        amount=np.r_[np.where(shook, answered - asked, 0)[opened], packets["amount"][data], nothing[: len(closed)]],
        resource=labels(owner, [f"{resources[flow]}#{number + 1}" for number, flow in enumerate(flows)]),
        thread=labels(owner, [f"connection {number + 1}" for number in range(len(flows))]),
        app=labels(uids[owner], apps),
    )


FORMAT = Format(
    "a packet capture",
    lambda given: is_capture(given.head),
    lambda inputs, options: [parse_capture([given.path for given in inputs], options)],
)
