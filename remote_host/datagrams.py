"""The UDP side: one socket for all connections."""

import ipaddress
import socket
import sys

from tracemix.remote_host.datagram_rules import DatagramRules, Sender
from tracemix.remote_host.payload import Payload
from tracemix.remote_host.poller import Poller
from tracemix.remote_host.runs import Runs
from tracemix.remote_host.timers import clock_ns

_READ_BYTES = 1 << 16
_READS_AT_ONCE = 64
_LINUX_IP_PKTINFO = 8


class Datagrams:
    """Feeds the datagram rules from a socket."""

    def __init__(self, link: socket.socket, runs: Runs, poller: Poller, payload: Payload) -> None:
        self._link = link
        self._rules = DatagramRules(runs, payload, self._send)
        self._routed = _ask_for_routes(link)
        poller.watch(link, self._read)

    def _read(self) -> None:
        for _ in range(_READS_AT_ONCE):
            try:
                if sys.platform == "linux" and self._routed:
                    data, route, _flags, address = self._link.recvmsg(_READ_BYTES, 64)
                else:
                    (data, address), route = self._link.recvfrom(_READ_BYTES), []
            except OSError:
                return
            self._rules.feed(data, Sender(address, tuple(route)), clock_ns())

    def _send(self, data: bytes, sender: Sender) -> bool:
        try:
            if sys.platform == "linux" and sender.route:
                self._link.sendmsg([data], sender.route, 0, sender.address)
            else:
                self._link.sendto(data, sender.address)
        except OSError:
            return False
        return True


def _ask_for_routes(link: socket.socket) -> bool:
    """On a machine with several addresses, an answer must come from the one that was asked."""
    if sys.platform == "linux" and ipaddress.ip_address(link.getsockname()[0]).is_unspecified:
        if link.family == socket.AF_INET6:
            link.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_RECVPKTINFO, 1)
        else:
            link.setsockopt(socket.IPPROTO_IP, _LINUX_IP_PKTINFO, 1)
        return True
    return False
