"""Decodes link, IP, TCP and UDP headers, for a whole block of frames at once."""

from collections import Counter
from ipaddress import IPv4Address, IPv6Address
from typing import Any

import numpy as np
import pandas as pd

from tracemix.recorder.formats.pcap.frames import INCOMING, OUTGOING, Buffer, Frames
from tracemix.traces.table import Ints, Mask

Address = IPv4Address | IPv6Address
Packets = dict[str, Any]

TCP, UDP = 6, 17
FIN, SYN, RST, ACK = 1, 2, 4, 16

_ETHERNET, _COOKED, _COOKED_2 = 1, 113, 276
_HEADER_BYTES = {0: 4, 108: 4, 12: 0, 14: 0, 101: 0, 228: 0, 229: 0, _ETHERNET: 14, _COOKED: 16, _COOKED_2: 20}
_MAPPED_V4 = 0xFFFF << 32
_TYPES = {
    "t_ns": np.int64,
    "source": np.int32,
    "target": np.int32,
    "source_port": np.uint16,
    "target_port": np.uint16,
    "protocol": np.uint8,
    "payload": np.int32,
    "seq": np.uint32,  # for UDP: the checksum and IP's identification, to tell copies apart
    "flags": np.uint8,
    "direction": np.uint8,
    "interface": np.int32,
    "uid": np.int32,
}


class Decoder:
    """Collects the TCP and UDP packets. `source` and `target` index `addresses`."""

    def __init__(self) -> None:
        self._parts: dict[str, list[Any]] = {name: [np.zeros(0, kind)] for name, kind in _TYPES.items()}
        self._numbers: dict[tuple[int, int], int] = {}
        self.addresses: list[Address] = []
        self.counts: Counter[str] = Counter()
        self.unknown_links: set[int] = set()

    def packets(self) -> Packets:
        return {name: np.concatenate(self._parts.pop(name)) for name in _TYPES}

    def add(self, frames: Frames, file_number: int) -> None:
        read = frames.buffer.read
        ip, carries_ip, known = _ip_start(frames)
        version = read(ip, "u1") >> 4
        six = version == 6
        protocol, inner, ip_bytes, first_part, more_parts = _ip_header(frames.buffer, ip, six)
        # With segmentation offload the length is left at zero for the network card to fill in.
        size = np.where(ip_bytes == np.where(six, 40, 0), frames.length - (ip - frames.start), ip_bytes) - (inner - ip)
        tcp = protocol == TCP
        wanted = carries_ip & (tcp | (protocol == UDP)) & first_part
        tcp_bytes = (read(inner + 12, "u1") >> 4) * 4
        payload = np.where(tcp, size - tcp_bytes, np.where(more_parts, read(inner + 4, ">u2"), size) - 8)
        sound = (six | (version == 4)) & (inner + np.where(tcp, 14, 6) <= frames.start + frames.captured)
        sound &= (payload >= 0) & (payload < 1 << 24) & (inner - ip >= 20) & (~tcp | (tcp_bytes >= 20))
        self.unknown_links.update(np.unique(frames.link[~known]).tolist())
        self.counts.update(
            packets=len(ip),
            not_ip=int((known & ~carries_ip).sum()),
            unknown=int((~known | (wanted & ~sound)).sum()),
        )
        keep = wanted & sound
        ip, inner, six, tcp = ip[keep], inner[keep], six[keep], tcp[keep]
        direction, interface = _link_details(frames)
        mark = read(inner + 6, ">u2") << 16 | np.where(six, 0, read(ip + 4, ">u2"))
        columns = {
            "t_ns": frames.t_ns[keep],
            "source": self._address(frames.buffer, six, ip + 12, ip + 8),
            "target": self._address(frames.buffer, six, ip + 16, ip + 24),
            "source_port": read(inner, ">u2"),
            "target_port": read(inner + 2, ">u2"),
            "protocol": protocol[keep],
            "payload": payload[keep],
            "seq": np.where(tcp, read(inner + 4, ">u4"), mark),
            "flags": np.where(tcp, read(inner + 13, "u1"), 0),
            "direction": direction[keep],
            "interface": interface[keep] + (file_number << 20),
            "uid": frames.uid[keep],
        }
        for name, kind in _TYPES.items():
            self._parts[name].append(columns[name].astype(kind))

    def _address(self, buffer: Buffer, six: Mask, at_four: Ints, at_six: Ints) -> Ints:
        highs, high_values = pd.factorize(np.where(six, buffer.read(at_six, ">i8"), 0))
        low = np.where(six, buffer.read(at_six + 8, ">i8"), buffer.read(at_four, ">u4") | _MAPPED_V4)
        lows, low_values = pd.factorize(low)
        codes, pairs = pd.factorize(highs * len(low_values) + lows)
        halves = np.divmod(pairs, max(len(low_values), 1))
        keys = zip(high_values[halves[0]].tolist(), low_values[halves[1]].tolist(), strict=True)
        return np.array([self._number(key) for key in keys], np.int64)[codes]

    def _number(self, key: tuple[int, int]) -> int:
        if key not in self._numbers:
            address = IPv6Address((key[0] % 2**64) << 64 | key[1] % 2**64)
            self._numbers[key] = len(self.addresses)
            self.addresses.append(address.ipv4_mapped or address)
        return self._numbers[key]


def _ip_start(frames: Frames) -> tuple[Ints, Mask, Mask]:
    """Where the IP header begins, whether there is one, and whether the link type is known."""
    read, link = frames.buffer.read, frames.link
    header = np.select([link == known for known in _HEADER_BYTES], list(_HEADER_BYTES.values()), -1)
    ip = frames.start + header
    typed = np.isin(link, (_ETHERNET, _COOKED, _COOKED_2))
    ether_type = read(np.where(link == _COOKED_2, frames.start, ip - 2), ">u2")
    for _ in range(2):
        tagged = typed & np.isin(ether_type, (0x8100, 0x88A8, 0x9100))
        ether_type = np.where(tagged, read(ip + 2, ">u2"), ether_type)
        ip = ip + 4 * tagged
    pppoe = typed & (ether_type == 0x8864) & np.isin(read(ip + 6, ">u2"), (0x21, 0x57))
    return ip + 8 * pppoe, (header >= 0) & (~typed | pppoe | np.isin(ether_type, (0x0800, 0x86DD))), header >= 0


def _ip_header(buffer: Buffer, ip: Ints, six: Mask) -> tuple[Ints, Ints, Ints, Mask, Mask]:
    """The protocol, where its header begins, the packet's length, and whether it is a first and not a last fragment."""
    read = buffer.read
    protocol = read(ip + np.where(six, 6, 9), "u1")
    inner = ip + np.where(six, 40, (read(ip, "u1") & 15) * 4)
    size = np.where(six, read(ip + 4, ">u2") + 40, read(ip + 2, ">u2"))
    fragment = np.where(six, 0, read(ip + 6, ">u2"))
    first, more = fragment & 0x1FFF == 0, fragment & 0x2000 > 0
    for _ in range(8):
        if not (extension := six & np.isin(protocol, (0, 43, 44, 60))).any():
            break
        split = extension & (protocol == 44)
        first &= ~split | (read(inner + 2, ">u2") >> 3 == 0)
        more |= split & (read(inner + 3, "u1") & 1 > 0)
        protocol = np.where(extension, read(inner, "u1"), protocol)
        inner = inner + extension * np.where(split, 8, read(inner + 1, "u1") * 8 + 8)
    return protocol, inner, size, first, more


def _link_details(frames: Frames) -> tuple[Ints, Ints]:
    """A cooked header says whether the host sent the packet, and on what device."""
    read, start = frames.buffer.read, frames.start
    old, new = frames.link == _COOKED, frames.link == _COOKED_2
    packet_type = np.select([old, new], [read(start, ">u2"), read(start + 10, "u1")], -1)
    direction = np.select([packet_type == 4, np.isin(packet_type, (0, 1, 2))], [OUTGOING, INCOMING], frames.direction)
    device = np.select([old, new], [read(start + 2, ">u2"), read(start + 6, ">u2")], frames.interface)
    return direction, device
