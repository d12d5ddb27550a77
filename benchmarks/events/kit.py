"""What the scripted apps are built from. Run as a program, it runs one app: SET NAME SEED SECONDS PORT.

An app prints each of its outside events to a pipe, which the recorder does not see.
"""

import importlib
import json
import os
import random
import socket
import sqlite3
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing


def line(command: str, size: int = 0) -> bytes:
    return command.ljust(size).encode() + b"\n"


class Link:
    """A connection to the server, on which each message is one line."""

    def __init__(self, port: int) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._lines = self._socket.makefile("rb")

    def send(self, command: str, size: int = 0) -> None:
        self._socket.sendall(line(command, size))

    def receive(self) -> bytes:
        return self._lines.readline()

    def ask(self, delay: float, size: int, spread: float = 0, request: int = 300) -> bytes:
        """A reply of `size` bytes that begins after `delay` and takes `spread` seconds."""
        self.send(f"get {delay:.3f} {size} {spread:.3f}", request)
        return self.receive()

    def close(self) -> None:
        self._lines.close()
        self._socket.close()


class App:
    def __init__(self, seed: str, port: int) -> None:
        self.random = random.Random(seed)
        self.between, self.whole = self.random.uniform, self.random.randint
        self.port = port

    def expect(self, kind: str, after: float, seconds: float = 0, interval: float = 0) -> float:
        """Log an event for the time that it is due, since the app may then wait for a core. Returns `after`."""
        due = time.monotonic_ns() + int(after * 1e9)
        os.write(1, json.dumps([due, kind, seconds, interval]).encode() + b"\n")
        return after

    def link(self) -> Link:
        return Link(self.port)

    def compute(self, least_ms: float, most_ms: float) -> None:
        end = time.thread_time() + self.between(least_ms, most_ms) / 1000
        while time.thread_time() < end:
            sum(range(500))

    def append(self, name: str, size: int) -> None:
        with open(name, "ab") as file:
            file.write(bytes(size))

    def store(self, data: bytes) -> None:
        with closing(sqlite3.connect("app.db")) as database, database:
            database.execute("create table if not exists items (data)")
            database.execute("insert into items values (?)", (data,))

    def thread(self, work: Callable[[], object]) -> None:
        threading.Thread(target=work, daemon=True).start()

    def every(self, period: float, jitter: float, work: Callable[[], object], kind: str = "timer") -> None:
        """At a fixed rate, on a thread of its own. Each gap is off by up to `jitter`, a share of the period."""

        def loop() -> None:
            due = time.monotonic() + self.between(1.5, 1.5 + period)
            while True:
                if (wait := due - time.monotonic()) > 0:
                    time.sleep(self.expect(kind, wait))
                    work()
                due += period * self.between(1 - jitter, 1 + jitter)

        self.thread(loop)

    def now_and_then(self, least: float, most: float, work: Callable[[], object], kind: str) -> None:
        """After a pause of any length between the two, on a thread of its own."""

        def loop() -> None:
            while True:
                time.sleep(self.expect(kind, self.between(least, most)))
                work()

        self.thread(loop)


def main(group: str, name: str, seed: str, seconds: str, port: str) -> None:
    app = importlib.import_module(f"benchmarks.events.{group}").APPS[name]
    threading.excepthook = lambda failure: (sys.excepthook(*failure[:3]), os._exit(1))
    threading.Thread(target=app, args=(App(f"{name}{seed}", int(port)),), daemon=True).start()
    time.sleep(float(seconds))
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
