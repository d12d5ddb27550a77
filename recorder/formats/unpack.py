"""Finds the files to import: in folders, zip archives and gzip files too."""

import gzip
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from io import BufferedIOBase
from pathlib import Path
from typing import IO

from tracemix.errors import UserError
from tracemix.recorder.formats.base import Input
from tracemix.traces.room import most_unpacked
from tracemix.traces.text import HEAD_BYTES, encoding_of
from tracemix.traces.units import format_bytes

MAX_UNPACKED_BYTES = 20 * 10**9
MAX_MEMBERS = 50_000


def input_of(path: Path, name: str | None = None) -> Input:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    return Input(path, name or str(path), head, head.decode(encoding_of(head), "replace"))


class Unpacker:
    """Unpacks into `folder`. `cut` holds the names of the files whose compressed form ended early."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._room = MAX_UNPACKED_BYTES
        self.cut: set[str] = set()

    def inputs(self, path: Path, wanted: Callable[[Input], bool]) -> Iterator[Input]:
        """The file itself, or those that are `wanted` of a folder's or archive's files."""
        if path.is_dir():
            files = (entry for entry in sorted(path.iterdir()) if entry.is_file())
            yield from filter(wanted, (found for entry in files for found in self.inputs(entry, wanted)))
            return
        if not path.exists():
            raise UserError(f"There is no file {path}", "Check the path.")
        if not path.is_file():
            with path.open("rb") as pipe:
                given = self._copy(pipe, str(path), self._room)
        else:
            given = input_of(path)
        most = most_unpacked(given.path.stat().st_size)
        if given.head.startswith(b"\x1f\x8b"):
            with gzip.open(given.path) as stream:
                yield self._copy(stream, given.name, most)
        elif given.head.startswith(b"PK\x03\x04"):
            yield from self._members(given, wanted, most)
        else:
            yield given

    def _members(self, given: Input, wanted: Callable[[Input], bool], most: int) -> Iterator[Input]:
        try:
            with zipfile.ZipFile(given.path) as archive:
                members = [member for member in archive.infolist() if member.file_size]
                if len(members) > MAX_MEMBERS or sum(member.file_size for member in members) > most:
                    raise UserError(f"{given.name} holds too much to unpack", "Unpack the recording and import that.")
                # zipfile unpacks the other methods without a bound, whatever size a member states.
                if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
                    raise UserError(f"{given.name} is not packed with Deflate", "Unpack the recording and import that.")
                # A bug report names its main text. Its other files are of other times, or are no recordings.
                if "main_entry.txt" in archive.namelist():
                    with archive.open("main_entry.txt") as stream:
                        members = [archive.getinfo(stream.read(1000).decode().strip())]
                for member in members:
                    with archive.open(member) as stream:
                        found = self._copy(stream, f"{given.name}/{member.filename}", most)
                    if wanted(found):
                        yield found
                    else:
                        found.path.unlink()
        except (zipfile.BadZipFile, KeyError, ValueError, RuntimeError, EOFError, zlib.error) as error:
            remedy = "Copy it again, or unpack it and import the recording inside."
            raise UserError(f"{given.name} is a zip file that is cut off or unreadable ({error})", remedy) from None

    def _copy(self, stream: BufferedIOBase | IO[bytes], name: str, most: int) -> Input:
        # The last part of the name stays, since strace -ff keeps the thread's number there.
        plain = "".join(char if char.isalnum() or char in "._-" else "_" for char in Path(name).name[-100:])
        path = Path(tempfile.mkdtemp(dir=self._folder)) / (plain.removesuffix(".gz").strip(".") or "file")
        read = getattr(stream, "read1", stream.read)
        most = min(most, self._room)
        with path.open("wb") as file:
            try:
                while block := read(1 << 20):
                    self._room -= file.write(block)
                    if file.tell() > most:
                        remedy = "Unpack it yourself if it really is a recording."
                        raise UserError(f"{name} unpacks to more than {format_bytes(most)}", remedy)
            except (EOFError, zlib.error, gzip.BadGzipFile):
                self.cut.add(name)
        return input_of(path, name)
