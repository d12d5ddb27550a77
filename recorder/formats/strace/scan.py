"""Scans all the lines of a block of text at once: each step moves one position for each line."""

import re
import string
from typing import Any

import numpy as np
import pyarrow as pa

from tracemix.traces.table import Ints, Mask

_PADDING = b"\n" * 64


def characters(members: str) -> Mask:
    return np.isin(np.arange(256), list(members.encode()))


SPACES = characters(" ")
WORD = characters(string.ascii_letters + string.digits + "_")


class Lines:
    """`starts` and `ends` are the positions of each line's first character and of its line feed."""

    def __init__(self, block: bytes) -> None:
        self._text = _PADDING + block + _PADDING
        self.data = np.frombuffer(self._text, np.uint8)
        self.ends = np.flatnonzero(self.data == ord("\n"))[len(_PADDING) : -len(_PADDING)]
        self.starts = np.r_[len(_PADDING), self.ends[:-1] + 1]

    def has(self, places: Ints, text: bytes) -> Mask:
        """Whether `text`, of up to 8 bytes, stands at each place."""
        words: Any = np.ndarray(len(self._text) - 7, "<u8", self._text, strides=(1,))
        return np.asarray(words[places] & np.uint64(256 ** len(text) - 1) == int.from_bytes(text, "little"))

    def skip(self, places: Ints, over: Mask, step: int = 1, most: int = 60) -> Ints:
        places = places.copy()
        moving = np.flatnonzero(over[self.data[places]])
        for _ in range(most):
            if not len(moving):
                break
            places[moving] = moved = places[moving] + step
            moving = moving[over[self.data[moved]]]
        return places

    def number(self, places: Ints, step: int = 1) -> tuple[Ints, Ints]:
        """The number that begins at each place (or ends there, with step -1), or -1; and the place beyond it."""
        values, ends = np.zeros_like(places), places.copy()
        for count in range(18):
            digits = self.data[ends] - np.uint8(ord("0"))
            if not (more := digits < 10).any():
                break
            values = np.where(more, values * 10 + digits if step > 0 else values + digits * np.int64(10**count), values)
            ends += more * step
        return np.where(ends == places, -1, values), ends

    def decimal(self, places: Ints) -> tuple[Ints, Ints]:
        """Seconds with a decimal point as nanoseconds, or -1; and the place beyond them."""
        seconds, point = self.number(places)
        fraction, ends = self.number(point + 1)
        digits = ends - point - 1
        sound = (seconds >= 0) & (seconds < 2**32) & self.has(point, b".") & (fraction >= 0) & (digits <= 9)
        return np.where(sound, seconds * 10**9 + fraction * 10 ** np.clip(9 - digits, 0, 9), -1), ends

    def next_of(self, places: Ints, marks: Ints) -> Ints:
        """The first of the sorted `marks` at or after each place, or else the end of the line."""
        return np.asarray(np.minimum(np.r_[marks, len(self._text)][np.searchsorted(marks, places)], self.ends))

    def where(self, character: str) -> Ints:
        return np.flatnonzero(self.data == ord(character))

    def containing(self, text: bytes) -> Mask:
        found = np.zeros(len(self.ends), bool)
        found[np.searchsorted(self.ends, [match.start() for match in re.finditer(text, self._text)])] = True
        return found

    def slices(self, starts: Ints, ends: Ints) -> Any:
        """The text between positions that ascend, as an Arrow array."""
        offsets = np.r_[np.column_stack([starts, ends]).ravel(), len(self._text)]
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self._text)]
        return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers).take(np.arange(len(starts)) * 2)
