"""Real Perfetto on the stand-in phone, reading a tracefs instance that only sees the phone's processes.

The kernel reports this computer's process ids, so ids in a trace differ from those that `ps` shows on the phone.
"""

import subprocess
import uuid

from tests.standin.machine import Daemon
from tracemix.device.control import wait_for

_TREE = "/opt/tools/perfetto"
_SOCKETS = (
    "PERFETTO_CONSUMER_SOCK_NAME=/dev/socket/traced_consumer PERFETTO_PRODUCER_SOCK_NAME=/dev/socket/traced_producer"
)


def _line(program):
    """These programs need a newer glibc than the computer's, so they start through their own loader."""
    libraries = f"$(echo {_TREE}/usr/lib/*-linux-gnu)"
    loader = f"{libraries}/ld-linux-*.so.?"
    path = f"{libraries}:{_TREE}/usr/lib/perfetto"
    name = program.rpartition("/")[2]
    return f"export {_SOCKETS}; exec {loader} --argv0 {name} --library-path {path} {_TREE}/usr/{program}"


class Perfetto:
    def __init__(self, machine):
        self._machine = machine
        self._instance = f"/run/tracefs/instances/standin-{uuid.uuid4().hex}"
        client = machine.path("/system/bin/perfetto")
        client.write_text(f'#!/system/bin/sh\n{_line("bin/perfetto")} "$@"\n')
        client.chmod(0o755)
        self._as_root(
            f"mkdir -p /run/tracefs; mount -t tracefs tracefs /run/tracefs; mkdir {self._instance};"
            f"echo 1 >{self._instance}/options/event-fork; echo {machine.pid} >{self._instance}/set_event_pid"
        )
        machine.spawn(["/bin/sh", "-c", f"umask 0; {_line('sbin/traced')}"], uid=9999)
        assert wait_for(machine.path("/dev/socket/traced_producer").exists, 20)
        mounts = f"mount -t proc proc /proc; mount --bind {self._instance} /sys/kernel/tracing"
        own_mounts = ["unshare", "--mount", "--propagation", "unchanged", "/bin/sh", "-ec"]
        self._probes = Daemon([*self._enter(), *own_mounts, f"{mounts}; {_line('sbin/traced_probes')}"], machine.log)
        machine.trace_filter = machine.path(f"{self._instance}/set_event_pid")
        assert wait_for(self._has_probes, 20), machine.log.read_text()

    def stop(self):
        self._machine.trace_filter = None
        self._probes.stop()
        self._as_root(f"rmdir {self._instance}")

    def _has_probes(self):
        return b"linux.ftrace" in self._machine.spawn(["perfetto", "--query"], stdout=subprocess.PIPE).communicate()[0]

    def _enter(self):
        return ["nsenter", "-t", str(self._machine.pid), "--mount", "--net", "--root", "--wd"]

    def _as_root(self, script):
        subprocess.run([*self._enter(), "/bin/sh", "-ec", script], check=True)
