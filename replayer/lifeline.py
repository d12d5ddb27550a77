"""A loopback connection from an engine. It carries lines both ways, and the engine stops when it ends."""

import contextlib
import secrets
import socket
import threading
from collections.abc import Callable
from typing import Self


class Lifeline:
    """`on_line` is called on a thread of its own."""

    def __init__(self, on_line: Callable[[str], None] = lambda line: None) -> None:
        self._on_line = on_line
        self._token = secrets.token_hex(16)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._link: socket.socket | None = None
        self._lock = threading.Lock()
        self._cut = False
        self.port: int = self._listener.getsockname()[1]
        self._reader = threading.Thread(target=self._read, name="lifeline", daemon=True)
        self._reader.start()

    def entries(self, port: int | None = None) -> dict[str, object]:
        """For the plan. `port` is this line's port as the engine sees it, if that differs."""
        return {"lifeline_port": port or self.port, "lifeline_token": self._token}

    def send(self, line: str) -> None:
        with self._lock, contextlib.suppress(OSError):
            if self._link is not None:
                self._link.sendall(line.encode() + b"\n")

    def cut(self) -> None:
        """Make the engine stop, now or as soon as it connects. Its last lines still arrive."""
        with self._lock, contextlib.suppress(OSError):
            self._cut = True
            if self._link is not None:
                self._link.shutdown(socket.SHUT_WR)

    def _read(self) -> None:
        while self._link is None:
            try:
                link, _ = self._listener.accept()
            except OSError:
                return
            with link, link.makefile(encoding="utf-8", errors="replace") as lines, contextlib.suppress(OSError):
                link.settimeout(5)
                if not secrets.compare_digest(lines.readline(100).strip().encode(), self._token.encode()):
                    continue
                link.settimeout(None)
                self._link = link
                if self._cut:
                    self.cut()
                for line in lines:
                    self._on_line(line.rstrip("\n"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.cut()
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self._reader.join(1)
