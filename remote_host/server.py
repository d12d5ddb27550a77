"""The remote host: one port number, for TCP and UDP, served under trio."""

import contextlib
import errno
import os
import socket
import sys
from collections.abc import Callable
from dataclasses import dataclass

import trio

from tracemix.errors import UserError
from tracemix.remote_host.client import format_address
from tracemix.remote_host.datagrams import Datagrams
from tracemix.remote_host.desk import Desk
from tracemix.remote_host.payload import Payload
from tracemix.remote_host.poller import BestPoller, Poller
from tracemix.remote_host.runs import Runs
from tracemix.remote_host.streams import Streams
from tracemix.remote_host.timers import Timers, clock_ns

_BACKLOG = 8192
_DATAGRAM_BUFFER_BYTES = 4 << 20
_SWEEP_S = 1.0
_PORT_TRIES = 20
_MAX_DESCRIPTORS = 65_536


@dataclass(frozen=True)
class Ports:
    """A TCP and a UDP socket on the same port number."""

    tcp: socket.socket
    udp: socket.socket

    @property
    def number(self) -> int:
        return int(self.tcp.getsockname()[1])


def open_ports(address: str, port: int) -> Ports:
    """Listen on `address`. Port 0 picks a number that is free for both protocols."""
    if not 0 <= port <= 65_535:
        raise UserError(f"There is no port {port}", "Choose one from 1 to 65535.")
    tries_left = 1 if port else _PORT_TRIES
    while True:
        try:
            return _bind(address, port)
        except (OSError, UnicodeError) as problem:
            tries_left -= 1
            if not tries_left or getattr(problem, "errno", None) != errno.EADDRINUSE:
                raise UserError(
                    f"The remote host cannot listen on {format_address(address, port)}: {problem}",
                    "Choose an address of this machine and a free port.",
                ) from None


def _bind(address: str, port: int) -> Ports:
    family, _, _, _, where = socket.getaddrinfo(address, port, type=socket.SOCK_STREAM)[0]
    both_families = where[0] == "::" and socket.has_dualstack_ipv6()
    with contextlib.ExitStack() as opened:
        tcp = opened.enter_context(
            socket.create_server(where, family=family, backlog=_BACKLOG, dualstack_ipv6=both_families)
        )
        # Accepted connections inherit this.
        tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        udp = opened.enter_context(socket.socket(family, socket.SOCK_DGRAM))
        if both_families:
            udp.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
        for buffer in (socket.SO_RCVBUF, socket.SO_SNDBUF):
            udp.setsockopt(socket.SOL_SOCKET, buffer, _DATAGRAM_BUFFER_BYTES)
        udp.bind(tcp.getsockname())
        tcp.setblocking(False)
        udp.setblocking(False)
        opened.pop_all()
    return Ports(tcp, udp)


def allow_many_connections() -> None:
    """Raise this process's limit of open files, which is 256 on macOS and often 1,024 on Linux."""
    if sys.platform != "win32":
        import fcntl
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        for wanted in (_MAX_DESCRIPTORS, hard, 10_240):
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
                break
        # Linux halts a process with threads for many milliseconds whenever its table of descriptors has to grow.
        with contextlib.suppress(OSError), open(os.devnull) as anything:
            highest = min(_MAX_DESCRIPTORS, resource.getrlimit(resource.RLIMIT_NOFILE)[0]) - 1
            os.close(fcntl.fcntl(anything, fcntl.F_DUPFD, highest))


async def serve(
    ports: Ports,
    secret: str,
    *,
    until: Callable[[Runs], bool] = lambda runs: False,
    make_poller: Callable[[Timers, trio.Nursery], Poller] = BestPoller,
) -> None:
    """Serve until cancelled, or until `until`, which is asked once a second, says so."""
    runs, payload = Runs(), Payload()
    desk = Desk(runs, secret)
    with ports.tcp, ports.udp:
        async with trio.open_nursery() as nursery:
            poller = make_poller(runs.timers, nursery)
            streams = Streams(ports.tcp, runs, poller, payload, lambda link: nursery.start_soon(desk.serve, link))
            Datagrams(ports.udp, runs, poller, payload)
            nursery.start_soon(poller.run)
            try:
                while not until(runs):
                    await trio.sleep(_SWEEP_S)
                    runs.expire(clock_ns())
                    streams.sweep(clock_ns())
            finally:
                streams.close()
                for run_id in list(runs.by_id):
                    runs.forget(run_id)
            nursery.cancel_scope.cancel()
