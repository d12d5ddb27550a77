"""The scripted apps' server. It notes when it sends something that no request caused."""

import random
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer

from benchmarks.events.kit import line

Send = Callable[[bytes], object]


class Server:
    """Commands, one a line, on TCP or UDP. Any other line gets no answer.

    get DELAY SIZE SPREAD   a reply after DELAY seconds, in pieces over SPREAD seconds
    subscribe GAP SIZE      pushes of up to SIZE bytes, at random times GAP seconds apart on average
    heartbeat PERIOD        the server's keep-alives
    poll GAP TIMEOUT        a long poll: answered by the next message, or empty after TIMEOUT
    stream SECONDS SIZE     a reply that goes on: SIZE bytes every 40 ms
    """

    def __init__(self, seed: str) -> None:
        self.events: list[tuple[int, str, float, float]] = []
        self._random = random.Random(seed)
        obey = self._obey

        class Handler(StreamRequestHandler):
            disable_nagle_algorithm = True

            def handle(self) -> None:
                with suppress(OSError):
                    for command in self.rfile:
                        obey(command, self.request.sendall)

        self._tcp = ThreadingTCPServer(("127.0.0.1", 0), Handler)
        self._tcp.daemon_threads = True
        self.port = self._tcp.server_address[1]
        self._udp = socket.socket(type=socket.SOCK_DGRAM)
        self._udp.bind(("127.0.0.1", self.port))
        _in_background(lambda: self._tcp.serve_forever(poll_interval=60))
        _in_background(self._serve_datagrams)

    def _serve_datagrams(self) -> None:
        while True:
            command, sender = self._udp.recvfrom(2048)
            self._obey(command, lambda data, to=sender: self._udp.sendto(data, to))

    def _obey(self, command: bytes, send: Send) -> None:
        name, *numbers = command.decode().split()
        if action := getattr(self, f"_do_{name}", None):
            _in_background(lambda: action(send, *map(float, numbers)))

    def _push(self, send: Send, kind: str, size: int) -> None:
        self.events.append((time.monotonic_ns(), kind, 0, 0))
        send(line(kind, size))

    def _gap(self, mean: float) -> float:
        return 0.5 + self._random.expovariate(1 / (mean - 0.5))

    def _do_get(self, send: Send, delay: float, size: float, spread: float) -> None:
        time.sleep(delay)
        reply, pieces = line("reply", int(size)), 1 + int(spread / 0.05)
        for piece in range(pieces):
            send(reply[len(reply) * piece // pieces : len(reply) * (piece + 1) // pieces])
            time.sleep(0.05)

    def _do_subscribe(self, send: Send, gap: float, size: float) -> None:
        while True:
            time.sleep(self._gap(gap))
            self._push(send, "push", self._random.randint(40, int(size)))

    def _do_heartbeat(self, send: Send, period: float) -> None:
        while True:
            time.sleep(period)
            self._push(send, "heartbeat", 0)

    def _do_poll(self, send: Send, gap: float, timeout: float) -> None:
        wait = self._gap(gap)
        time.sleep(min(wait, timeout))
        self._push(send, "long-poll", self._random.randint(200, 1500) if wait < timeout else 120)

    def _do_stream(self, send: Send, seconds: float, size: float) -> None:
        for _ in range(int(seconds / 0.04)):
            time.sleep(0.04)
            send(line("frame", int(size)))
        send(line("end"))


def _in_background(work: Callable[[], object]) -> None:
    def until_closed() -> None:
        with suppress(OSError):
            work()

    threading.Thread(target=until_closed, daemon=True).start()
