"""A web server and a remote host in a network namespace, one direct and one delayed link away. Needs root."""

import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.harness import TRACEMIX

DIRECT, DELAYED = "192.168.81.2", "192.168.82.2"
WEB_PORT, HOST_PORT, GIT_PORT = 8000, 8001, 9418
DELAY_MS = 10

SERVER = f"""
import http.server as web
class Files(web.SimpleHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    def log_message(self, *words): pass
web.ThreadingHTTPServer.request_queue_size = 64
web.ThreadingHTTPServer(("", {WEB_PORT}), Files).serve_forever()
"""


@contextmanager
def running(command: list[object], **options: object) -> Iterator[subprocess.Popen]:
    quiet = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([str(word) for word in command], **quiet, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def _ip(*lines: str, inside: list[str] | None = None) -> None:
    subprocess.run([*(inside or []), "ip", "-batch", "-"], input="\n".join(lines), text=True, check=True)


def _await(address: str, port: int) -> None:
    for _ in range(100):
        try:
            return socket.create_connection((address, port), 1).close()
        except OSError:
            time.sleep(0.1)
    raise TimeoutError(f"nothing listens on {address}:{port}")


@contextmanager
def far_side(site: Path) -> Iterator[None]:
    """Serves the folder `site`. The caller is in a network namespace of its own."""
    os.environ["TRACEMIX_SECRET"] = secrets.token_hex(16)
    with ExitStack() as stack:
        far = stack.enter_context(running(["unshare", "-n", "cat"])).pid
        inside = ["nsenter", f"--net=/proc/{far}/ns/net"]
        _ip("tuntap add near1 mode tap", "tuntap add far1 mode tap")
        delay_line = Path(__file__).with_name("delay_line.py")
        stack.enter_context(running([sys.executable, "-P", delay_line, "near1", "far1", DELAY_MS]))
        time.sleep(0.5)
        _ip(f"link add near0 type veth peer name far0 netns {far}", f"link set far1 netns {far}")
        for number, address in enumerate((DIRECT, DELAYED)):
            _ip(f"addr add {address[:-1]}1/24 dev near{number}", f"link set near{number} up")
            _ip(f"addr add {address}/24 dev far{number}", f"link set far{number} up", inside=inside)
        for command, port in (
            ([sys.executable, "-c", SERVER], WEB_PORT),
            ([*TRACEMIX, "host", "--port", HOST_PORT], HOST_PORT),
            (["/usr/lib/git-core/git-daemon", "--export-all", f"--base-path={site}"], GIT_PORT),
        ):
            stack.enter_context(running([*inside, *command], cwd=site))
            _await(DELAYED, port)
        yield
