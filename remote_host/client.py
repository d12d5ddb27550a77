"""Give a remote host a script, and fetch its report. Plain blocking calls."""

from __future__ import annotations

import hmac
import json
import os
import socket
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from tracemix.errors import UserError
from tracemix.remote_host import control
from tracemix.remote_host.control import DEFAULT_PORT, SECRET_VARIABLE, Code, Session

if TYPE_CHECKING:
    from tracemix.remote_host.script import Script

_MAX_ANSWER_BYTES = 1 << 20
_PIECE_BYTES = 1 << 18
_UPLOAD_TIMEOUT_S = 60.0


def parse_address(text: str) -> tuple[str, int]:
    """The name and port in `name`, `name:port`, `::1` or `[::1]:port`."""
    text = text.strip()
    bare_ipv6 = text.count(":") > 1 and "[" not in text and "/" not in text
    try:
        parts = urlsplit(f"//[{text}]" if bare_ipv6 else f"//{text}")
        if parts.hostname and not (parts.path or parts.query or parts.username):
            return parts.hostname, DEFAULT_PORT if parts.port is None else parts.port
    except ValueError:
        pass
    raise UserError(
        f"{text!r} is not the address of a remote host",
        f"Write NAME or NAME:PORT, such as host.example.org:{DEFAULT_PORT}.",
    )


def format_address(address: str, port: int) -> str:
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


def standalone_client(text: str) -> HostClient:
    """A client for the `tracemix host` at `name[:port]`, with the secret from the environment."""
    address, port = parse_address(text)
    secret = os.environ.get(SECRET_VARIABLE, "").strip()
    if not secret:
        raise UserError(
            f"The remote host at {text} needs its secret, and {SECRET_VARIABLE} is not set",
            f"Set {SECRET_VARIABLE} to the secret that `tracemix host` uses.",
        )
    return HostClient(address, port, secret)


@dataclass(frozen=True)
class HostClient:
    """Each call makes a connection of its own, and raises UserError if the host is of no use."""

    address: str
    port: int
    secret: str = field(repr=False)
    timeout_s: float = 5.0

    def upload(self, script: Script) -> str:
        """Have the host serve `script`, and return the id of the run."""
        try:
            script.check()
        except ValueError as problem:
            raise UserError(
                f"The remote host cannot follow this workload: {problem}",
                "Use a shorter trace or a smaller --scale.",
            ) from None
        return str(self._ask(Code.UPLOAD, script.encode())["run"])

    def report(self, run_id: str) -> dict[str, Any]:
        """What the host has received and sent so far."""
        return self._ask(Code.REPORT, run_id.encode())

    def forget(self, run_id: str) -> None:
        """Have the host stop serving a run, and close its connections."""
        self._ask(Code.FORGET, run_id.encode())

    @property
    def _name(self) -> str:
        return f"The remote host at {format_address(self.address, self.port)}"

    def _ask(self, command: Code, body: bytes) -> dict[str, Any]:
        try:
            with socket.create_connection((self.address, self.port), self.timeout_s) as link:
                link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                session = self._shake_hands(link)
                if command == Code.UPLOAD:
                    link.settimeout(_UPLOAD_TIMEOUT_S)
                link.sendall(session.header(command, body))
                # In pieces, since the timeout bounds a whole sendall.
                for at in range(0, len(body), _PIECE_BYTES):
                    link.sendall(body[at : at + _PIECE_BYTES])
                return self._read_answer(link, session)
        except (OSError, UnicodeError) as problem:
            raise UserError(
                f"{self._name} cannot be reached: {getattr(problem, 'strerror', None) or problem}",
                f"Check that `tracemix host` runs there and that port {self.port} is open.",
            ) from None

    def _shake_hands(self, link: socket.socket) -> Session:
        link.sendall(control.MAGIC)
        magic, version, challenge = control.GREETING.unpack(_read(link, control.GREETING.size))
        if magic != control.MAGIC:
            raise ConnectionError("another program answers on that port")
        if version != control.VERSION:
            raise UserError(
                f"{self._name} speaks protocol {version}, and this tracemix {control.VERSION}",
                "Install the same version of tracemix on both machines.",
            )
        nonce = os.urandom(control.NONCE_BYTES)
        session = Session(self.secret, challenge, nonce)
        link.sendall(nonce + session.client_proof)
        if not hmac.compare_digest(_read(link, control.SIGNATURE_BYTES), session.server_proof):
            raise UserError(
                f"{self._name} has another secret",
                f"Set {SECRET_VARIABLE} to the secret that `tracemix host` uses.",
            )
        return session

    def _read_answer(self, link: socket.socket, session: Session) -> dict[str, Any]:
        header = _read(link, control.FRAME.size)
        code, size, _ = control.FRAME.unpack(header)
        body = _read(link, min(size, _MAX_ANSWER_BYTES))
        if not session.is_signed(header, body):
            raise ConnectionError("its answer was changed on the way")
        answer: dict[str, Any] = json.loads(body)
        if code != Code.DONE:
            raise UserError(f"{self._name} {answer['cause']}", answer["remedy"])
        return answer


def _read(link: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        piece = link.recv(size - len(data))
        if not piece:
            raise ConnectionError("it closed the connection")
        data += piece
    return data
