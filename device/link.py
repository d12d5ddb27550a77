"""The adb link to one phone: commands, files, and clear errors when the cable is pulled."""

import contextlib
import hashlib
import io
import os
import posixpath
import re
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import adbutils

from tracemix.device.adb import Client, attached
from tracemix.device.shell import Command, Result, exchange, quote
from tracemix.errors import RunError

_SPARE_BYTES = 1 << 20
_BLOCK_BYTES = 4096


class PhoneLost(RunError):
    """The adb link ended in the middle of something."""

    def __init__(self, doing: str) -> None:
        super().__init__(
            f"the phone was disconnected during {doing}",
            "Plug it in again; the next tracemix command puts its settings back",
        )


class Link:
    """Runs commands on a phone and moves files. Safe to use from several threads."""

    def __init__(self, serial: str) -> None:
        self.serial = serial
        self.client = Client()

    @property
    def adb(self) -> adbutils.AdbDevice:
        return self.client.device(self.serial)

    def is_connected(self) -> bool:
        return attached().get(self.serial) == "device"

    def run(self, command: Command, *, stdin: bytes = b"", timeout_s: float = 60) -> Result:
        """Run a command, whatever its exit code. The timeout counts from its last output."""
        return self.script(quote(command), stdin=stdin, timeout_s=timeout_s)

    def shell(self, command: Command, *, stdin: bytes = b"", timeout_s: float = 60) -> str:
        """Run a command that must succeed, and return its output."""
        result = self.run(command, stdin=stdin, timeout_s=timeout_s)
        require_success(command, result)
        return result.out

    def script(self, line: str, *, stdin: bytes = b"", timeout_s: float = 60) -> Result:
        """Run shell text with pipes or loops. Put values into it only through `quote`."""
        out = io.BytesIO()
        code, err = self._execute(line, stdin, out, timeout_s)
        return Result(code, out.getvalue().decode(errors="replace"), err)

    def save_output(self, command: Command, path: Path, *, timeout_s: float = 120) -> None:
        """Run a command that must succeed, and write its output to a file, byte for byte."""
        with path.open("wb") as out:
            code, err = self._execute(quote(command), b"", out, timeout_s)
        require_success(command, Result(code, "", err))

    def hold(self, line: str) -> socket.socket:
        """Start shell text whose input stays open until the socket is closed or the link ends."""
        with self.guarded("a shell"):
            return self._open(line, 60)

    def push(self, source: Path | bytes, remote: str, mode: int = 0o644) -> None:
        """Copy a file or bytes to the phone. An incomplete copy is an error."""
        size = len(source) if isinstance(source, bytes) else source.stat().st_size
        self.require_space(posixpath.dirname(remote), size + _SPARE_BYTES)
        with self.guarded(f"the copy to {remote}"):
            self.adb.sync.push(source, remote, mode=mode, check=True)

    def pull(self, remote: str, path: Path) -> None:
        """Copy a file that no longer changes from the phone, and compare the checksums."""
        with self.guarded(f"the copy of {remote}"):
            self.adb.sync.pull_file(remote, path)
        with path.open("rb+") as copy:
            os.fsync(copy.fileno())
            digest = hashlib.file_digest(copy, "sha1").hexdigest()
        if self.shell(["sha1sum", remote], timeout_s=300).split()[0] != digest:
            raise RunError(f"the copy of {remote} differs from the file on the phone", "Try again")

    def pull_rest(self, remote: str, path: Path) -> None:
        """Bring the copy of a file that only grows up to date. A file that is not there yet gives nothing."""
        path.touch()
        blocks = path.stat().st_size // _BLOCK_BYTES
        with path.open("rb+") as copy:
            copy.seek(blocks * _BLOCK_BYTES)
            # Unlike `tail -c` on older phones, dd seeks instead of reading all that it skips.
            self._execute(quote(["dd", f"if={remote}", f"bs={_BLOCK_BYTES}", f"skip={blocks}"]), b"", copy, 60)

    def is_unlocked(self) -> bool:
        """After a restart, apps and their files are out of reach until the screen lock has been opened once."""
        return self.exists("/sdcard/Android")

    def exists(self, remote: str) -> bool:
        return self.run(["test", "-e", remote]).ok

    def free_bytes(self, folder: str = "/data/local/tmp") -> int | None:
        """The space left on a folder's file system; None if the phone does not tell."""
        fields = self.run(["stat", "-f", "-c", "%a %S", folder]).out.split()
        if len(fields) != 2 or not all(field.isdigit() for field in fields):
            return None
        return int(fields[0]) * int(fields[1])

    def require_space(self, folder: str, size: int) -> None:
        free = self.free_bytes(folder)
        if free is not None and free < size:
            raise RunError(
                f"the phone's storage is full: {size / 1e6:.1f} MB are needed and {free / 1e6:.1f} MB are free",
                "Delete files or apps on the phone",
            )

    @contextlib.contextmanager
    def guarded(self, doing: str) -> Iterator[None]:
        """Turn adb's many ways of failing into `PhoneLost` or another `RunError`."""
        try:
            yield
        except (adbutils.AdbTimeout, TimeoutError) as error:
            if not self.is_connected():
                raise PhoneLost(doing) from error
            raise RunError(f"the phone did not answer during {doing}", "Unlock or restart it and try again") from error
        # adbutils asserts on the reply that a closed link leaves empty.
        except (adbutils.AdbError, ConnectionError, EOFError, AssertionError) as error:
            if not self._answers():
                raise PhoneLost(doing) from error
            raise RunError(f"adb failed during {doing}: {error}", "Check the cable and try again") from error

    def _answers(self) -> bool:
        # The server's list lags a moment behind a pulled cable, so ask the phone itself.
        try:
            return bool(self.adb.shell2("true", timeout=5, v2=True).returncode == 0)
        except (adbutils.AdbError, OSError, EOFError):
            return False

    def _open(self, line: str, timeout_s: float) -> socket.socket:
        connection = self.adb.open_transport(timeout=timeout_s)
        connection.send_command(f"shell,v2,raw:{line}")
        connection.check_okay()
        link: socket.socket = connection.conn
        return link

    def _execute(self, line: str, stdin: bytes, out: BinaryIO, timeout_s: float) -> tuple[int, str]:
        # Closing the socket directly saves the pause that adbutils makes in `close`.
        with self.guarded(_name_of(line)), self._open(line, timeout_s) as link:
            code, err = exchange(link, stdin, out)
        return code, err.decode(errors="replace")


def _name_of(line: str) -> str:
    plain = re.match(r"[\w-]+(?: [\w-]+)?(?= |$)", line)
    return f"`{plain[0]}`" if plain and ";" not in line else "a command"


def require_success(command: Command, result: Result) -> None:
    if result.ok:
        return
    remedy = "`tracemix doctor` shows what this phone allows"
    if "SecurityException" in result.message:
        remedy = (
            "In Developer options switch on 'USB debugging (Security settings)' or "
            "'Disable permission monitoring', if the phone has one of them"
        )
    said = result.message or f"exit code {result.code}"
    raise RunError(f"`{quote(command)}` failed on the phone: {said}", remedy)
