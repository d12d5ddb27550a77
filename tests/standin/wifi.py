"""The stand-in phone's Wi-Fi: a veth pair between two namespaces that lead nowhere else, and its faults."""

import re
import subprocess

from tests.standin.machine import Daemon
from tracemix.device.control import wait_for

COMPUTER = "192.168.77.1"
PHONE = "192.168.77.2"


def _ip(*lines):
    subprocess.run(["ip", "-batch", "-"], input="\n".join(lines), text=True, check=True)


def _nft(*lines):
    subprocess.run(["nft", "-f", "-"], input="\n".join([*lines, ""]), text=True, check=True)


def _drop_arriving(match):
    chain = "add chain inet faults in { type filter hook input priority 0; }"
    _nft("add table inet faults", chain, f"add rule inet faults in {match}")


class Wifi:
    def __init__(self, machine):
        self._machine = machine
        self._daemons = []
        self._joined = 0
        _ip("link set lo up", "link add lan type bridge", f"addr add {COMPUTER}/24 dev lan", "link set lan up")

    def join(self):
        self._joined += 1
        self._counted = set()
        self._port = f"air{self._joined}"
        _ip(
            f"link add {self._port} type veth peer name wlan0 netns {self._machine.pid}",
            f"link set {self._port} master lan up",
            "neigh flush dev lan",
        )
        with self._machine.network():
            _ip(f"addr add {PHONE}/24 dev wlan0", "link set wlan0 up")

    def count_traffic(self, uid):
        """Count one user's packets from now on, as Android does for each app."""
        rules = (
            f"add table inet u{uid}",
            f"add chain inet u{uid} rx {{ type filter hook input priority 10; }}",
            f"add chain inet u{uid} tx {{ type filter hook output priority 10; }}",
            f'add rule inet u{uid} rx iifname "wlan0" ct mark {uid} counter',
            f'add rule inet u{uid} tx oifname "wlan0" meta skuid {uid} ct mark set {uid} counter',
        )
        if uid not in self._counted:
            self._counted.add(uid)
            with self._machine.network():
                _nft(*rules)

    def traffic(self):
        """For each counted user: bytes and packets received, bytes and packets sent."""
        with self._machine.network():
            listings = {uid: subprocess.getoutput(f"nft list table inet u{uid}") for uid in self._counted}
        counters = {uid: re.findall(r"packets (\d+) bytes (\d+)", text) for uid, text in listings.items()}
        return {uid: [int(n) for packets, size in found for n in (size, packets)] for uid, found in counters.items()}

    def firewall(self, protocol="", verdict="drop"):
        """Have the computer drop or reject what the phone starts, of one protocol or of all."""
        only = f"meta l4proto {protocol}" if protocol else ""
        _drop_arriving(f'iifname "lan" {only} ct direction original {verdict}')

    def lose(self, percent):
        """Lose this share of the packets in each direction."""
        _drop_arriving(f'iifname "lan" numgen random mod 100 < {percent} drop')
        with self._machine.network():
            _drop_arriving(f'iifname "wlan0" numgen random mod 100 < {percent} drop')

    def lose_every(self, nth, protocol):
        """Lose every nth packet of one protocol on its way to the computer."""
        _drop_arriving(f'iifname "lan" meta l4proto {protocol} numgen inc mod {nth} {nth - 1} drop')

    def delay(self, ms):
        """Delay each direction. Not every kernel has netem, so the packets pass through wirefilter."""
        _ip(
            "link add far type bridge",
            "link set far up",
            f"link set {self._port} master far",
            "tuntap add far0 mode tap",
            "link set far0 master far up",
            "tuntap add near0 mode tap",
            "link set near0 master lan up",
        )
        hub, log = self._machine.root.with_name("hub"), self._machine.log
        for command in (
            ["vde_switch", "--hub", "--tap", "far0", "--sock", hub],
            ["wirefilter", "-v", f"{hub}:tap://near0", "-d", ms],
        ):
            self._daemons.append(Daemon(command, log))
            assert wait_for((hub / "ctl").exists, 10)
        assert wait_for(lambda: "LOWER_UP" in subprocess.getoutput("ip link show near0"), 10)

    def stop(self):
        for daemon in reversed(self._daemons):
            daemon.stop()
