"""Turns the bytes of a user's file into text."""

from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import chardet

from tracemix.traces.outputs import PathLike
from tracemix.traces.room import TooLarge

HEAD_BYTES = 1 << 18
MAX_LINE_CHARS = 1 << 25
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def encoding_of(head: bytes) -> str:
    """The encoding of a file that begins with `head`."""
    found = chardet.detect(head, max_bytes=HEAD_BYTES, include_encodings=_ENCODINGS)["encoding"]
    return "utf-8" if found in (None, "ascii") else str(found)


def open_text(path: PathLike) -> TextIO:
    with Path(path).open("rb") as file:
        encoding = encoding_of(file.read(HEAD_BYTES))
    return Path(path).open(encoding=encoding, errors="replace")


def read_text(path: PathLike) -> str:
    with open_text(path) as file:
        return file.read()


def read_lines(path: Path) -> Iterator[str]:
    with open_text(path) as file:
        while line := file.readline(MAX_LINE_CHARS):
            if len(line) == MAX_LINE_CHARS:
                raise TooLarge(f"{path.name} has a line of over 32 MB", "Check that it is the right file.")
            yield line
