"""Headless Chromium under the recorder, driven through pipes so that the driving leaves no rows."""

import json
import os
import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

from scripts.library.studio import Take, excerpt, scratch, sleep_until, times_of, version_of
from scripts.library.web import Site, serving
from tracemix.traces.table import Trace

WIDTH, HEIGHT = 412, 820
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
    f"--disable-sync --disable-extensions --remote-debugging-pipe --window-size={WIDTH},{HEIGHT}"
)
SETTLE_S = 5
LEAD_NS = 100_000_000
START_UP = "The browser's start-up and exit are left out. It drew in software, so CPU stands for the GPU's work too."


class Page:
    """One tab, through the DevTools protocol."""

    def __init__(self, commands: BinaryIO, answers: BinaryIO, port: int) -> None:
        self._commands, self._answers, self._port = commands, answers, port
        self._unread, self._count = b"", 0
        self._session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)

    def call(self, method: str, **parameters: Any) -> Any:
        self._count += 1
        request = {"id": self._count, "method": method, "params": parameters, **self._session}
        self._commands.write(json.dumps(request).encode() + b"\0")
        while (answer := self._next_message()).get("id") != self._count:
            pass
        if "error" in answer or "exceptionDetails" in answer["result"]:
            raise RuntimeError(f"{method}: {answer}")
        return answer["result"]

    def _next_message(self) -> Any:
        while b"\0" not in self._unread:
            if not (data := self._answers.read(65536)):
                raise EOFError("Chromium has ended")
            self._unread += data
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    def open(self, path: str) -> None:
        self.call("Page.navigate", url=f"http://127.0.0.1:{self._port}{path}")

    def run(self, script: str) -> None:
        self.call("Runtime.evaluate", expression=f"void ({script})")

    def close(self) -> None:
        self._commands.write(b'{"id": 0, "method": "Browser.close"}\0')


def chromium() -> str:
    return f"Chromium {version_of('chromium', '--version')}"


def record_browser(site: Site, use: Callable[[Page], None], seconds: float, seed: int) -> Trace:
    """The `seconds` from the first request that `use` causes."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise RuntimeError("Chromium must reach only loopback. Call benchmarks.harness.enter_own_network first.")
    with scratch() as folder, serving(site, seed) as port:
        with _start(folder) as take, open(folder / "in", "wb", 0) as commands, open(folder / "out", "rb", 0) as answers:
            page = Page(commands, answers, port)
            time.sleep(SETTLE_S)
            end = time.monotonic() + seconds + 1
            use(page)
            sleep_until(end)
            page.close()
            take.process.wait()
        trace = take.trace()
    return excerpt(trace, times_of(trace, "net_connect", f":{port}")[0] - LEAD_NS, seconds)


def _start(folder: Path) -> Take:
    os.mkfifo(folder / "in")
    os.mkfifo(folder / "out")
    sandbox = "--no-sandbox" if os.geteuid() == 0 else ""
    command = f"exec chromium {FLAGS} {sandbox} --user-data-dir=profile 3<in 4>out 2>log"
    return Take(["sh", "-c", command], folder, stdin=subprocess.DEVNULL, env={**os.environ, "HOME": str(folder)})
