"""Refuses, before it runs, a program that the agent cannot enter."""

import os
import platform
import shutil
import stat
import struct
import sys
from collections.abc import Mapping
from pathlib import Path

from tracemix.errors import UserError

STRACE = "Record it with 'strace -f -ttt -T -y -o LOG' and run 'tracemix import LOG'."
_MACHINES = {"x86_64": 62, "aarch64": 183}
_PT_INTERP = 3
_SCRIPT_DEPTH = 4


def check_computer() -> None:
    if sys.platform != "linux" or platform.machine() not in _MACHINES:
        raise UserError(
            "Recording a program needs Linux on x86-64 or ARM64",
            "Record an app on a phone instead, or import a recording.",
        )


def check_program(name: str, environment: Mapping[str, str], folder: Path | None) -> None:
    found = shutil.which(
        str(folder / name) if folder and "/" in name else name, path=os.pathsep.join(os.get_exec_path(environment))
    )
    if found is None:
        raise UserError(
            f"There is no program '{name}' that can be run", "Check its name, the PATH and its permissions."
        )
    _check_file(Path(found), _SCRIPT_DEPTH)


def _check_file(path: Path, depth: int) -> None:
    status = path.stat()
    if (status.st_mode & stat.S_ISUID and status.st_uid != os.geteuid()) or (
        status.st_mode & stat.S_ISGID and status.st_gid != os.getegid()
    ):
        raise UserError(f"Frida cannot enter {path}, which runs as another user or group", "Run tracemix as that one.")
    with path.open("rb") as file:
        head = file.read(4096).ljust(4096, b"\0")
    if head.startswith(b"#!") and depth:
        interpreter = Path(os.fsdecode(b"".join(head[2:].rstrip(b"\0").split()[:1])))
        if not interpreter.is_file():
            raise UserError(f"{path} needs {interpreter}, which does not exist", "Correct the script's first line.")
        _check_file(interpreter, depth - 1)
    elif not head.startswith(b"\x7fELF"):
        raise UserError(f"{path} is not a program", "If it is a script, begin it with a #! line.")
    elif head[4] != 2 or struct.unpack_from("<H", head, 18)[0] != _MACHINES[platform.machine()]:
        raise UserError(f"Frida cannot enter {path}, which is not a 64-bit program for this processor", STRACE)
    elif _PT_INTERP not in _segment_types(head):
        raise UserError(f"Frida cannot enter {path}, which is statically linked", STRACE)


def _segment_types(head: bytes) -> list[int]:
    (start,), (size, count) = struct.unpack_from("<Q", head, 32), struct.unpack_from("<HH", head, 54)
    return [int.from_bytes(head[start + i * size :][:4], "little") for i in range(count)]
