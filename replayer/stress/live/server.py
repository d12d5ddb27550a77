"""Serves the live page on loopback, and takes orders from that page only."""

import hmac
import json
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from tracemix.errors import UserError
from tracemix.replayer.stress.live.state import LiveState

_FILES = {
    "": ("page.html", "text/html"),
    "page.js": ("page.js", "text/javascript"),
    "page.css": ("page.css", "text/css"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; form-action 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_MAX_ORDER_BYTES = 200


class _Server(ThreadingHTTPServer):
    def __init__(self, state: LiveState, change: Callable[[str], None], stop: Callable[[], None]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.state, self.change, self.stop = state, change, stop
        self.prefix = f"/{secrets.token_urlsafe(16)}/"

    def handle_error(self, request: object, client_address: object) -> None:
        """A browser that goes away in the middle of a request is not worth a traceback."""


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        name = self._name()
        if name == "state":
            self._send_json(HTTPStatus.OK, self.server.state.snapshot())
        elif name in _FILES:
            file, kind = _FILES[name]
            self._send(HTTPStatus.OK, kind, Path(__file__).with_name(file).read_bytes())
        else:
            self._send_json(HTTPStatus.NOT_FOUND, {"error": "Open the address that tracemix printed."})

    def do_POST(self) -> None:
        name, size = self._name(), self.headers.get("Content-Length", "0")
        from_own_page = self.headers.get("Origin") == f"http://{self.headers.get('Host')}"
        if name not in ("level", "stop") or not from_own_page or not size.isdecimal() or int(size) > _MAX_ORDER_BYTES:
            self._send_json(HTTPStatus.FORBIDDEN, {"error": "Orders are taken from the live page only."})
            return
        text = self.rfile.read(int(size)).decode(errors="replace")
        try:
            self.server.change(text) if name == "level" else self.server.stop()
        except (UserError, ValueError) as problem:
            self._send_json(HTTPStatus.BAD_REQUEST, {"error": str(problem)})
        else:
            self._send_json(HTTPStatus.OK, {})

    def log_message(self, format: str, *args: object) -> None:
        """Requests would scroll the progress view away."""

    def _name(self) -> str | None:
        """The path after the secret prefix. Checking the host's name defeats DNS rebinding."""
        prefix = self.server.prefix
        is_local = self.headers.get("Host", "").partition(":")[0] in ("127.0.0.1", "localhost")
        if is_local and hmac.compare_digest(self.path[: len(prefix)].encode(), prefix.encode()):
            return self.path[len(prefix) :]
        return None

    def _send_json(self, status: HTTPStatus, data: dict[str, Any]) -> None:
        self._send(status, "application/json", json.dumps(data).encode())

    def _send(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        for name, value in {**_HEADERS, "Content-Type": f"{kind}; charset=utf-8", "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def live_page(state: LiveState, change: Callable[[str], None], stop: Callable[[], None]) -> Iterator[str]:
    """Serve the page, and give its address. `change` gets the level as it was typed."""
    with _Server(state, change, stop) as server:
        threading.Thread(target=server.serve_forever, args=[0.2], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{server.prefix}"
        finally:
            server.shutdown()
