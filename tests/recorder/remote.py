"""A remote Frida device on loopback, with processes that do as they are told."""

import socket
import subprocess
import sys
import time
from contextlib import suppress

import frida

from tracemix.recorder.phone import frida_session
from tracemix.recorder.phone.frida_session import FridaSession
from tracemix.recorder.phone.frida_trace import read_frida

APP = "com.example.app"
OBEDIENT = """
import os, socket, sys, threading, time
def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: pass
def in_thread(job, *args):
    thread = threading.Thread(target=job, args=args); thread.start(); thread.join()
def write(name, size, times=1):
    with open(name, "wb", buffering=0) as file:
        for _ in range(times): file.write(bytes(size))
print("ready", file=sys.stderr)
for line in sys.stdin:
    exec(line); print("done", file=sys.stderr)
"""


class Remote:
    """Processes that appear on a remote device once they have started."""

    def __init__(self, folder):
        self.folder, self.processes, self._sessions = folder, [], []
        cluster, control = (frida.EndpointParameters(address="127.0.0.1", port=port) for port in self._free_ports())
        self.portal = frida.PortalService(cluster, control)
        self.portal.start()
        self.device = frida.get_device_manager().add_remote_device(f"127.0.0.1:{self.ports[1]}")

    def _free_ports(self):
        with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
            self.ports = one.getsockname()[1], other.getsockname()[1]
        return self.ports

    def start(self, command=(sys.executable, "-SB", "-c", OBEDIENT), join=True):
        process = subprocess.Popen(command, cwd=self.folder, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        try:
            assert process.stderr.readline() == "ready\n"
            if join:
                self._sessions.append(frida.attach(process.pid))
                self._sessions[-1].join_portal(f"127.0.0.1:{self.ports[0]}")
        finally:
            self.processes.append(process)
        return process

    def running(self):
        return {process.pid for process in self.processes if process.poll() is None}

    def record(self, api=35):
        (self.folder / "raw").mkdir(exist_ok=True)
        session = FridaSession(self.device, self.running, APP, api, self.folder / "raw")
        session.start()
        return session

    def trace(self):
        return read_frida(self.folder / "raw")[0]

    def wait_for(self, text, count=1):
        deadline = time.monotonic() + 60
        while (self.folder / "raw" / frida_session.JOURNAL).read_text().count(text) < count:
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def close(self):
        for process in self.processes:
            process.kill()
            process.communicate()
        frida.get_device_manager().remove_remote_device(f"127.0.0.1:{self.ports[1]}")
        with suppress(frida.InvalidOperationError):
            self.portal.stop()


def tell(process, line):
    print(line, file=process.stdin, flush=True)
    assert process.stderr.readline() == "done\n"
