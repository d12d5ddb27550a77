"""Walks the records of a pcap or pcapng file, and hands them on in large blocks."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tracemix.recorder.formats.base import Progress
from tracemix.traces.table import Ints

NO_UID = -1
UNKNOWN, INCOMING, OUTGOING = 0, 1, 2
MAX_RECORD_BYTES = 1 << 24

_BLOCK_BYTES = 1 << 24
_NG = b"\x0a\x0d\x0d\x0a"
# Byte order, and nanoseconds in a tick.
_MAGIC = {
    b"\xd4\xc3\xb2\xa1": ("<", 1000),
    b"\xa1\xb2\xc3\xd4": (">", 1000),
    b"\x4d\x3c\xb2\xa1": ("<", 1),
    b"\xa1\xb2\x3c\x4d": (">", 1),
}
_NG_ORDER = {b"\x4d\x3c\x2b\x1a": "<", b"\x1a\x2b\x3c\x4d": ">"}
_INTERFACE, _OLD_PACKET, _SIMPLE_PACKET, _PACKET, _CUSTOM = 1, 2, 3, 6, 0xBAD
_PCAPDROID = 62652
_PCAPDROID_TRAILER = 0x01072021


def is_capture(head: bytes) -> bool:
    return head[:4] in _MAGIC or (head[:4] == _NG and head[8:12] in _NG_ORDER)


class Buffer:
    """Reads one number from each of many places. A place past the end gives a value of no meaning."""

    def __init__(self, data: bytes) -> None:
        self.data = data.ljust(8, b"\0")

    def read(self, places: Ints, layout: str) -> Ints:
        size = np.dtype(layout).itemsize
        every: NDArray[Any] = np.ndarray(len(self.data) - size + 1, layout, self.data, strides=(1,))
        return every[np.clip(places, 0, len(every) - 1)].astype(np.int64)


@dataclass
class Frames:
    buffer: Buffer
    start: Ints
    captured: Ints
    length: Ints
    t_ns: Ints
    link: Ints
    interface: Ints
    direction: Ints
    uid: Ints


class CaptureFile:
    """`names` maps uids to apps. `untimed` counts packets that were stored without a time."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._order, self._tick_ns, self._link = "<", 1000, 0
        self._interfaces: list[tuple[int, int, int]] = []  # link type, ticks a second, offset in seconds
        self._damaged = False
        self.names: dict[int, str] = {}
        self.untimed = 0
        self.cut_off = False

    def blocks(self) -> Iterator[Frames]:
        progress = Progress(self._path.name, self._path.stat().st_size)
        with self._path.open("rb") as file:
            data = file.read(24)
            walk = self._walk_ng
            if len(data) == 24 and data[:4] in _MAGIC:
                self._order, self._tick_ns = _MAGIC[data[:4]]
                self._link = struct.unpack_from(f"{self._order}I", data, 20)[0] & 0xFFFF
                walk, data = self._walk_classic, b""
            while not self._damaged and (more := file.read(_BLOCK_BYTES)):
                data += more
                used = True
                while used:
                    frames, end = walk(data)
                    if frames:
                        yield frames
                    data, used = data[end:], end > 0
                progress.at(file.tell())
        self.cut_off = bool(data)

    def _walk_classic(self, data: bytes) -> tuple[Frames | None, int]:
        size_at = struct.Struct(f"{self._order}8xI").unpack_from
        found, place, end = [], 0, len(data)
        while place + 16 <= end:
            (size,) = size_at(data, place)
            if not size or place + 16 + size > end:
                self._damaged = not 0 < size <= MAX_RECORD_BYTES
                break
            found.append(place)
            place += 16 + size
        if not found:
            return None, 0
        buffer, places = Buffer(data), np.array(found)
        seconds, ticks, captured, length = (buffer.read(places + at, f"{self._order}u4") for at in (0, 4, 8, 12))
        zeros = np.zeros_like(places)
        t_ns = seconds * 10**9 + ticks * self._tick_ns
        uid = self._trailers(buffer, places + 16 + captured - 32)
        return Frames(buffer, places + 16, captured, length, t_ns, zeros + self._link, zeros, zeros, uid), place

    def _trailers(self, buffer: Buffer, places: Ints) -> Ints:
        """PCAPdroid ends a frame with a magic number, the uid, 20 bytes of the app's title and a checksum."""
        marked = buffer.read(places, ">u4") == _PCAPDROID_TRAILER
        uids = np.where(marked, buffer.read(places + 4, ">i4"), NO_UID)
        for uid, row in zip(*np.unique(uids, return_index=True), strict=True):
            title = buffer.data[places[row] + 8 : places[row] + 28].partition(b"\0")[0]
            if uid >= 0 and title:
                self.names.setdefault(int(uid), title.decode(errors="ignore"))
        return uids

    def _walk_ng(self, data: bytes) -> tuple[Frames | None, int]:
        """Reads up to the next section, which may have another byte order and other interfaces."""
        if data[:4] == _NG and data[8:12] in _NG_ORDER:
            self._order, self._interfaces = _NG_ORDER[data[8:12]], []
        head_at = struct.Struct(f"{self._order}II").unpack_from
        found, place, end = [], 0, len(data)
        while place + 12 <= end:
            kind, size = head_at(data, place)
            if place and kind == 0x0A0D0D0A:
                break
            if size < 12 or place + size > end:
                self._damaged = not 12 <= size <= MAX_RECORD_BYTES
                break
            if kind in (_PACKET, _OLD_PACKET) and size >= 32:
                found.append(place)
            else:
                self._other_block(kind, data[place + 8 : place + size - 4])
            place += size
        return (self._ng_frames(Buffer(data), np.array(found)) if found else None), place

    def _other_block(self, kind: int, body: bytes) -> None:
        order = self._order
        if kind == _INTERFACE and len(body) >= 8:
            options, place = {}, 8
            while place + 4 <= len(body):
                code, size = struct.unpack_from(f"{order}HH", body, place)
                options[code] = body[place + 4 : place + 4 + size]
                place += 4 + -(-size // 4) * 4
            power = (options.get(9) or b"\x06")[0]
            ticks = min(2 ** (power & 127) if power & 128 else 10**power, 10**18)
            (offset,) = struct.unpack(f"{order}q", options.get(14, b"").ljust(8, b"\0")[:8])
            self._interfaces.append((struct.unpack_from(f"{order}H", body)[0], ticks, offset))
        elif kind == _CUSTOM and len(body) >= 14:
            maker, block, uid, size = struct.unpack_from(f"{order}I2xBxiB", body)
            if maker == _PCAPDROID and block == 1 and size and uid >= 0:
                self.names[uid] = body[14 : 14 + size].decode(errors="replace")
        elif kind == _SIMPLE_PACKET:
            self.untimed += 1

    def _ng_frames(self, buffer: Buffer, places: Ints) -> Frames:
        words = (buffer.read(places + at, f"{self._order}u4") for at in range(0, 28, 4))
        kind, size, interface, high, low, captured, length = words
        interface = np.where(kind == _OLD_PACKET, buffer.read(places + 8, f"{self._order}u2"), interface)
        interface = np.minimum(interface, len(self._interfaces))
        link, rate, offset = np.array([*self._interfaces, (-1, 10**6, 0)])[interface].T
        seconds, ticks = np.divmod(high << 32 | low, rate)
        t_ns = (seconds + offset) * 10**9 + np.rint(ticks * (1e9 / rate)).astype(np.int64)
        captured = np.minimum(captured, size - 32)
        direction, uid = self._ng_options(buffer, places + 28 + -(-captured // 4) * 4, places + size - 4)
        return Frames(buffer, places + 28, captured, length, t_ns, link, interface, direction, uid)

    def _ng_options(self, buffer: Buffer, places: Ints, ends: Ints) -> tuple[Ints, Ints]:
        """The direction in a packet's flags, and the uid in PCAPdroid's comment "u-10123"."""
        direction, uid = np.zeros_like(places), np.full_like(places, NO_UID)
        for _ in range(8):
            if not (inside := places + 8 <= ends).any():
                break
            code, size = (buffer.read(places + at, f"{self._order}u2") for at in (0, 2))
            direction = np.where(inside & (code == 2), buffer.read(places + 4, f"{self._order}u4") & 3, direction)
            named = inside & (code == 1) & (buffer.read(places + 4, ">u2") == 0x752D) & (size > 2) & (size < 12)
            number = np.zeros_like(places)
            for at in range(2, int(size[named].max(initial=0))):
                digit = buffer.read(places + 4 + at, "u1") - ord("0")
                named &= (at >= size) | ((digit >= 0) & (digit <= 9))
                number = np.where(at < size, number * 10 + digit, number)
            uid = np.where(named, number, uid)
            places = places + 4 + -(-size // 4) * 4
        return direction, uid
