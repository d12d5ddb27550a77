"""The plan as a file: named texts and arrays, big-endian, which the engine's Plan class reads."""

import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

PLAN_VERSION = 2


def write_plan(entries: Mapping[str, Any], path: Path) -> None:
    """An entry is bytes, an array of 1-, 4- or 8-byte integers, or else is written as ASCII text."""
    with path.open("wb") as file:
        file.write(b"TMXP" + struct.pack(">ii", PLAN_VERSION, len(entries)))
        for name, value in entries.items():
            file.write(_text(name))
            if isinstance(value, bytes):
                value = np.frombuffer(value, np.uint8)
            if isinstance(value, np.ndarray):
                file.write(struct.pack(">bi", value.itemsize, len(value)))
                file.write(np.ascontiguousarray(value, value.dtype.newbyteorder(">")).data)
            else:
                file.write(b"\0" + _text(str(value)))


def _text(text: str) -> bytes:
    encoded = text.encode()
    return struct.pack(">H", len(encoded)) + encoded
