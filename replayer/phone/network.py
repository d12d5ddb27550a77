"""How a phone reaches the remote host: which address, and whether anything is in the way."""

import ipaddress
import secrets
import shutil
import socket
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np
import psutil

from tracemix.device.control import wait_for
from tracemix.device.phone import Phone
from tracemix.errors import RunError, TracemixError, UserError
from tracemix.remote_host import control, tag
from tracemix.remote_host.client import HostClient, format_address
from tracemix.remote_host.process import HostProcess
from tracemix.remote_host.script import Script
from tracemix.replayer.phone.app import ask

_ELSEWHERE = "run `tracemix host` on a server and pass --host"
_DATAGRAM_PATIENCE_S = 3


def own_address(probe: Mapping[str, Any], network: str | None) -> str:
    """This computer's address as the phone sees it on that network, or on its default one."""
    name = network or probe["default_network"]
    if name == "cellular":
        raise UserError("a phone on mobile data cannot reach this computer", f"Use Wi-Fi, or {_ELSEWHERE}")
    if name == "vpn":
        raise UserError("the phone's traffic goes through a VPN, which has its own energy cost", "Switch the VPN off")
    if name not in probe["networks"]:
        raise UserError(
            f"the phone has no {'Wi-Fi' if network else 'network'}, and the workload uses the network",
            "Join the Wi-Fi that this computer is on; --adb-reverse sends TCP through adb instead",
        )
    phones = [ipaddress.ip_interface(text) for text in probe["networks"][name]["addresses"]]
    phones = sorted((each for each in phones if not each.is_link_local), key=lambda each: each.version)
    ours = [
        ipaddress.ip_address(entry.address.partition("%")[0])
        for entries in psutil.net_if_addrs().values()
        for entry in entries
        if entry.family in (socket.AF_INET, socket.AF_INET6)
    ]
    neighbours = (str(address) for each in phones for address in ours if address in each.network)
    routed = (_source_for(each) for each in phones)
    if found := next(neighbours, None) or next(filter(None, routed), None):
        return found
    raise UserError("this computer has no route to the phone's network", f"Join the same network, or {_ELSEWHERE}")


def _source_for(phone: ipaddress.IPv4Interface | ipaddress.IPv6Interface) -> str | None:
    with socket.socket(socket.AF_INET if phone.version == 4 else socket.AF_INET6, socket.SOCK_DGRAM) as link:
        try:
            link.connect((str(phone.ip), control.DEFAULT_PORT))  # picks a route and sends nothing
        except OSError:
            return None
        return str(link.getsockname()[0])


@contextmanager
def own_host(address: str, *, detached: bool) -> Iterator[HostClient]:
    """A remote host on this computer, on the usual port if that is free, so that one firewall rule lasts."""
    with ExitStack() as stack:
        try:
            client = stack.enter_context(HostProcess(address, port=control.DEFAULT_PORT, detached=detached)).client()
        except UserError:
            client = stack.enter_context(HostProcess(address, detached=detached)).client()
        yield client


@contextmanager
def reached(phone: Phone, host: HostClient, network: str | None, *, udp: bool, is_own: bool) -> Iterator[None]:
    """Have the app try the host from its own network, and name what is in the way.

    The trial stays on the host until the block ends, since a detached host ends with its last run.
    """
    key = secrets.token_bytes(16)
    trial = host.upload(_one_datagram_flow(key))
    try:
        datagram = tag.connection_tags(key, 1).ljust(tag.UDP_HEADER_BYTES, b"\0").hex() if udp else None
        extras = {"host": host.address, "network": network, "hello": control.MAGIC.hex(), "datagram": datagram}
        _check_tcp(ask(phone, "reach", {**extras, "port": host.port}), host, is_own)
        if udp and not wait_for(lambda: host.report(trial)["datagrams_unproved"] > 0, _DATAGRAM_PATIENCE_S):
            raise RunError(f"the phone's TCP reaches {_name(host)}, but its UDP does not", _open_up(host.port, is_own))
        yield
    finally:
        with suppress(TracemixError):
            host.forget(trial)


def _check_tcp(reach: Mapping[str, Any], host: HostClient, is_own: bool) -> None:
    if reach["tcp"] == "unknown_host":
        raise RunError(f"the phone cannot look up {host.address}", "Check its network, or give --host an address")
    if reach["tcp"] != "ok":
        is_loopback = not is_own and host.address.startswith(("127.", "localhost", "::1"))
        remedy = "On the phone that address is the phone itself: give --host the server's own"
        cause = f"the phone cannot reach {_name(host)} (TCP: {reach['tcp']})"
        raise RunError(cause, remedy if is_loopback else _open_up(host.port, is_own))
    if reach["answer"] != control.MAGIC.hex():
        raise RunError(
            f"something other than {_name(host)} answers the phone",
            "Sign in to the network, or use one without a portal or proxy",
        )


def _name(host: HostClient) -> str:
    return f"the remote host at {format_address(host.address, host.port)}"


def _one_datagram_flow(key: bytes) -> Script:
    none = np.zeros(0, np.int64)
    return Script(key, np.ones(1, bool), np.zeros(2, np.int64), none, none, none, none, duration_ns=0)


def _open_up(port: int, is_own: bool) -> str:
    if not is_own:
        return f"A firewall is in the way: open TCP and UDP port {port} on that server, and check the phone's network"
    return (
        "A firewall is in the way, or the Wi-Fi keeps its clients apart, as guest and campus networks do. "
        f"{_firewall_advice(port)}; or {_ELSEWHERE}"
    )


def _firewall_advice(port: int) -> str:
    if sys.platform == "win32":
        return "In Windows Defender Firewall, allow Python on this network"
    if sys.platform == "darwin":
        return "In System Settings > Network > Firewall, allow incoming connections for Python"
    commands = {
        "ufw": f"`sudo ufw allow {port}`",
        "firewall-cmd": f"`sudo firewall-cmd --add-port={port}/tcp --add-port={port}/udp`",
        "nft": "nftables (see `sudo nft list ruleset`)",
    }
    found = (how for tool, how in commands.items() if shutil.which(tool) or shutil.which(f"/usr/sbin/{tool}"))
    return f"Open TCP and UDP port {port} on this computer with {next(found, 'its firewall')}"
