"""Shell commands on a phone: quoted here and nowhere else, with input, output and exit code."""

import shlex
import socket
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO

Command = Sequence[str | int]

_HEADER = struct.Struct("<BI")
_STDIN, _STDOUT, _STDERR, _EXIT, _CLOSE_STDIN = range(5)
_LARGEST_PACKET = 4096 - _HEADER.size  # adbd's buffer on the oldest phones


@dataclass(frozen=True)
class Result:
    """How a command ended."""

    code: int
    out: str
    err: str

    @property
    def ok(self) -> bool:
        return self.code == 0

    @property
    def message(self) -> str:
        """What the command said, on one line and without a Java stack trace."""
        lines = (line.strip() for line in f"{self.out}\n{self.err}".splitlines())
        return " ".join(line for line in lines if line and not line.startswith("at "))[:400]


def quote(command: Command) -> str:
    """An argument list as a line for the phone's shell, every argument staying one word."""
    if isinstance(command, str):
        raise TypeError("a command is a list of arguments")
    return shlex.join(str(argument) for argument in command)


def exchange(link: socket.socket, stdin: bytes, out: BinaryIO) -> tuple[int, bytes]:
    """Speak adb's shell protocol until the command exits; return its code and its stderr.

    adbutils' own version cannot send input or stream output to a file.
    """
    for start in range(0, len(stdin), _LARGEST_PACKET):
        chunk = stdin[start : start + _LARGEST_PACKET]
        link.sendall(_HEADER.pack(_STDIN, len(chunk)) + chunk)
    link.sendall(_HEADER.pack(_CLOSE_STDIN, 0))
    errors = bytearray()
    with link.makefile("rb") as stream:
        while len(header := stream.read(_HEADER.size)) == _HEADER.size:
            kind, size = _HEADER.unpack(header)
            data = stream.read(size)
            if len(data) < size:
                break
            if kind == _STDOUT:
                out.write(data)
            elif kind == _STDERR:
                errors += data
            elif kind == _EXIT:
                return data[0], bytes(errors)
    raise ConnectionError("the link closed before the command ended")
