"""Reads a Perfetto file packet by packet, in little memory."""

import io
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from google.protobuf.message import DecodeError

from tracemix.errors import UserError
from tracemix.recorder.formats.base import Clock, Progress
from tracemix.recorder.formats.perfetto.schema import trace_class
from tracemix.traces.units import format_bytes

MAX_PACKET_BYTES = 1 << 25
MAX_RATIO = 100  # real traces compress about five times
_BLOCK_BYTES = 1 << 20
_REALTIME, _BOOTTIME = 1, 6
# A first packet of compressed data, which can be longer than the part of a file that is looked at.
_LARGE_COMPRESSED = re.compile(rb"\x0a[\x80-\xff]{2,3}[\x00-\x7f](?:\x92\x03|\xaa\x08)")


def _packet_ends(data: bytes) -> tuple[list[int], bool]:
    """Where each whole packet ends, and whether what follows them can be the start of another."""
    ends: list[int] = []
    place, end = 0, len(data)
    while place < end:
        if data[place] != 0x0A:
            return ends, False
        size = shift = 0
        while (place := place + 1) < end:
            size |= (data[place] & 127) << shift
            shift += 7
            if size > MAX_PACKET_BYTES or shift > 63:
                return ends, False
            if data[place] < 128:
                break
        place += 1 + size
        if place <= end:
            ends.append(place)
    return ends, True


def is_perfetto(head: bytes) -> bool:
    """A trace has no signature, so its first packets must decode and name their writer or hold known data."""
    if _LARGE_COMPRESSED.match(head):
        return True
    ends, sound = _packet_ends(head)
    if not ends or not (sound or len(ends) > 3):
        return False
    try:
        packets = trace_class().FromString(head[: ends[:20][-1]]).packet
    except DecodeError:
        return False
    known = any(packet.trusted_packet_sequence_id or packet.WhichOneof("which") for packet in packets)
    return known and any(byte < 9 or byte > 127 for byte in head[:200])


class PacketStream:
    """Iterates over the packets, with compressed ones unpacked, and notes the clocks on the way."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.understood = self.unknown = 0
        self.cut_off = False
        self._room = self._most_unpacked = path.stat().st_size * MAX_RATIO + 10**6
        self.utc_less_boot_ns: int | None = None
        self.zone_ns: int | None = None

    def clock(self, boot_ns: int) -> Clock:
        utc_ns = None if self.utc_less_boot_ns is None else boot_ns + self.utc_less_boot_ns
        return Clock(boot_ns, utc_ns, None if utc_ns is None or self.zone_ns is None else utc_ns + self.zone_ns)

    def __iter__(self) -> Iterator[tuple[str | None, Any]]:
        """Each packet with the name of what it holds."""
        progress = Progress(self._path.name, self._path.stat().st_size)
        data, sound = b"", True
        with self._path.open("rb") as file:
            while sound and (more := file.read(max(_BLOCK_BYTES, len(data)))):
                data += more
                ends, sound = _packet_ends(data)
                if ends:
                    yield from self._packets(data, ends, compressed=False)
                    data = data[ends[-1] :]
                progress.at(file.tell())
        self.cut_off = bool(data)

    def _packets(self, data: bytes, ends: list[int], compressed: bool) -> Iterator[tuple[str | None, Any]]:
        for packet in self._decoded(data, ends):
            which = packet.WhichOneof("which")
            if which in ("compressed_packets", "zstd_compressed_packets"):
                inner = b"" if compressed else _unpacked(which, getattr(packet, which), self._room + 1)
                self._room -= len(inner)
                if self._room < 0:
                    cause = f"{self._path.name} unpacks to more than {format_bytes(self._most_unpacked)}"
                    raise UserError(cause, "Record it again, without compression.")
                inner_ends, _ = _packet_ends(inner)
                self.unknown += not inner_ends or inner_ends[-1] < len(inner)
                yield from self._packets(inner, inner_ends, compressed=True)
                continue
            if which == "clock_snapshot" and self.utc_less_boot_ns is None:
                clocks = {clock.clock_id: clock.timestamp for clock in packet.clock_snapshot.clocks}
                if _REALTIME in clocks and _BOOTTIME in clocks:
                    self.utc_less_boot_ns = clocks[_REALTIME] - clocks[_BOOTTIME]
            elif which == "system_info" and packet.system_info.HasField("timezone_off_mins"):
                self.zone_ns = packet.system_info.timezone_off_mins * 60 * 10**9
            self.understood += 1
            yield which, packet

    def _decoded(self, data: bytes, ends: list[int]) -> Iterator[Any]:
        try:
            yield from trace_class().FromString(data[: ends[-1] if ends else 0]).packet
        except DecodeError:
            for start, end in zip([0, *ends], ends, strict=False):
                try:
                    yield from trace_class().FromString(data[start:end]).packet
                except DecodeError:
                    self.unknown += 1


def _unpacked(which: str, data: bytes, most: int) -> bytes:
    most = min(most, MAX_PACKET_BYTES)
    try:
        if which == "compressed_packets":
            return zlib.decompressobj().decompress(data, most)
        with pa.input_stream(io.BytesIO(data), compression="zstd") as stream:
            return bytes(stream.read(most))
    except (zlib.error, OSError, pa.ArrowException):
        return b""
