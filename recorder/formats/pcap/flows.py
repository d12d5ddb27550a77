"""Groups packets into flows, and works out which end of each is the phone."""

from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv6Address, ip_address, ip_network

import numpy as np
import pandas as pd

from tracemix.errors import UserError
from tracemix.recorder.formats.pcap.frames import INCOMING, OUTGOING
from tracemix.recorder.formats.pcap.packets import ACK, SYN, Address, Packets
from tracemix.traces.table import Ints, Mask

_TRANSLATOR = ip_network("192.0.0.0/29")
_PCAPDROID = (ip_address("10.215.173.1"), ip_address("fd00:2:fd00:1:fd00:1:fd00:1"))


@dataclass
class Flows:
    """`flow` and `up` are for each packet, the rest for each flow. An end is an address's number << 16 | port."""

    flow: Ints
    up: Mask
    local: Ints
    remote: Ints
    protocol: Ints
    wanted: Mask
    notes: list[str]


def find_flows(packets: Packets, addresses: Sequence[Address], phone_addresses: Sequence[str]) -> Flows:
    source = packets["source"].astype(np.int64) << 16 | packets["source_port"]
    target = packets["target"].astype(np.int64) << 16 | packets["target_port"]
    low, high = pd.factorize(np.minimum(source, target))[0], pd.factorize(np.maximum(source, target))[0]
    flow = pd.factorize((low << 32 | high) << 1 | packets["protocol"] & 1)[0]
    first = np.flatnonzero(np.diff(np.maximum.accumulate(flow), prepend=-1))
    a, b = source[first], target[first]
    forward = source == a[flow]
    given = _given(addresses, phone_addresses)
    a_is_local = _first_sender_is_local(packets, addresses, given, flow, forward, a, b)
    local, remote = np.where(a_is_local, a, b), np.where(a_is_local, b, a)
    flows = Flows(flow, forward == a_is_local[flow], local, remote, packets["protocol"][first], a >= 0, [])
    if phone_addresses:
        flows.wanted &= given[local >> 16]
    _leave_out_inner_traffic(flows, addresses)
    used = {addresses[number] for number in np.unique(local[flows.wanted] >> 16)}
    hosts = [one for one in used if one.version == 4 and not (one.is_multicast or one.is_unspecified or _is_all(one))]
    if len(hosts) > 1 and not phone_addresses and not packets["direction"].any():
        flows.notes.append(
            f"{len(hosts)} local IPv4 addresses are all counted as the phone's. If the capture holds other devices, "
            "pass --phone-address."
        )
    return flows


def _is_all(address: Address) -> bool:
    return address.version == 4 and address.packed[3] == 255


def _given(addresses: Sequence[Address], phone_addresses: Sequence[str]) -> Mask:
    try:
        named = {ip_address(text.strip()) for text in phone_addresses}
    except ValueError as error:
        raise UserError(f"--phone-address: {error}", "Write it like 192.168.1.20.") from None
    given = np.array([address in named for address in addresses], bool)
    if named and not given.any():
        seen = ", ".join(map(str, addresses[:8]))
        raise UserError(f"No packet is from or to {' or '.join(phone_addresses)}", f"The first addresses are {seen}.")
    return given


def _first_sender_is_local(
    packets: Packets, addresses: Sequence[Address], given: Mask, flow: Ints, forward: Mask, a: Ints, b: Ints
) -> Mask:
    """Each sign is positive where it speaks for `a`, and the first that is not zero decides."""
    one, other = a >> 16, b >> 16

    def by_packets(for_sender: Ints) -> Ints:
        return np.bincount(flow, np.where(forward, for_sender, -for_sender), len(a)).astype(np.int64)

    def by_address(values: Sequence[bool] | Mask | Ints) -> Ints:
        numbers = np.asarray(values, np.int64)
        return np.asarray(numbers[one] - numbers[other])

    group = np.array([address.is_multicast or _is_all(address) for address in addresses], bool)
    to_group = group[other]
    pairs = np.unique(np.r_[one << 32 | other, other << 32 | one][~np.tile(to_group, 2)])
    peers = np.bincount(pairs >> 32, minlength=len(addresses))
    direction, opening = packets["direction"], packets["flags"] & (SYN | ACK)
    signs = [
        by_address(given),
        by_packets((direction == OUTGOING).astype(np.int64) - (direction == INCOMING)) * (one != other),
        by_address([address in _PCAPDROID for address in addresses]),
        # What a neighbour sends to a group is received; a neighbour talks to few others in the capture.
        to_group * np.where(2 * peers[one] > peers.max(initial=0), 1, -1),
        by_address(peers),
        by_address([not address.is_global for address in addresses]),
        by_packets((opening == SYN).astype(np.int64) - (opening == SYN | ACK)),
        (b & 0xFFFF < 1024).astype(np.int64) - (a & 0xFFFF < 1024),
    ]
    return np.asarray(np.select([sign != 0 for sign in signs], signs, 1) > 0)


def _leave_out_inner_traffic(flows: Flows, addresses: Sequence[Address]) -> None:
    """Loopback never reaches a radio, and on an IPv6-only network the phone shows IPv4 flows in both forms."""
    loopback = np.array([address.is_loopback for address in addresses], bool)[flows.remote >> 16] & flows.wanted
    if loopback.any() and (flows.wanted & ~loopback).any():
        flows.wanted &= ~loopback
        flows.notes.append(f"Loopback traffic is left out: {int(loopback[flows.flow].sum()):,} packets.")
    translated = np.array([address in _TRANSLATOR for address in addresses], bool)[flows.local >> 16]
    if not translated.any():
        return

    def key(number: int) -> tuple[int, bytes, int, int]:
        local, remote = int(flows.local[number]), int(flows.remote[number])
        return local & 0xFFFF, addresses[remote >> 16].packed[-4:], remote & 0xFFFF, int(flows.protocol[number])

    originals = {key(number) for number in np.flatnonzero(translated & flows.wanted).tolist()}
    for number in np.flatnonzero(~translated).tolist():
        if isinstance(addresses[flows.remote[number] >> 16], IPv6Address) and key(number) in originals:
            flows.wanted[number] = False
