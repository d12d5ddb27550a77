"""A web server on loopback that answers as slowly as a distant one, and pictures for it to serve."""

import io
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from PIL import Image

BYTES_A_SECOND = 1_500_000
CHUNK = 16_384
DELAYS = "The server was on loopback. It answered after 30 to 120 ms, at 12 Mbit/s for each connection."

Site = Callable[[str], tuple[str, bytes] | None]
"""From a path to its media type and content."""


@contextmanager
def serving(site: Site, seed: int) -> Iterator[int]:
    """Serve `site`, and give the port."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            due = time.monotonic() + random.Random(f"{seed}{self.path}").uniform(0.03, 0.12)
            found = site(self.path)
            media_type, body = found or ("text/plain", b"")
            time.sleep(max(0.0, due - time.monotonic()))
            self.send_response(200 if found else 404)
            self.send_header("Content-Type", media_type)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Cache-Control", "max-age=3600")
            self.end_headers()
            for start in range(0, len(body), CHUNK):
                self.wfile.write(body[start : start + CHUNK])
                time.sleep(CHUNK / BYTES_A_SECOND)

        def handle(self) -> None:
            with suppress(ConnectionError):
                super().handle()

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def photograph(width: int, height: int, seed: int) -> bytes:
    """A JPEG of blurred shapes and grain, which compresses about as well as a photograph."""
    rng = np.random.default_rng(seed)
    shapes, grain = (
        Image.fromarray(rng.integers(0, 256, (height // size + 1, width // size + 1, 3), np.uint8)).resize(
            (width, height), Image.Resampling.BILINEAR
        )
        for size in (90, 3)
    )
    file = io.BytesIO()
    Image.blend(shapes, grain, 0.2).save(file, "JPEG", quality=85)
    return file.getvalue()
