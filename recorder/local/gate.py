"""The recorder's side of agent/gate.c: puts the agent into each process that arrives, and lets it go on."""

import os
import platform
import select
import socket
import struct
import tempfile
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

import frida
import psutil

from tracemix.recorder.agent import source
from tracemix.recorder.agent.failures import FRIDA_ERRORS, describe, limited
from tracemix.recorder.local.counters import Bytes, io_of
from tracemix.recorder.local.shared_log import SharedLog, own_path

ENTER_TIMEOUT_S = 60
_ENTRY_ERRORS: tuple[type[Exception], ...] = (*FRIDA_ERRORS, psutil.Error, OSError)
_ARRIVAL = struct.Struct("qq")


def boot_ns() -> int:
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)


@dataclass
class Hold:
    """One program's stay at the gate. `overhead` is what Frida read and wrote in the process."""

    pid: int
    arrived: int
    cpu_clock: int
    released: int | None = None
    failure: str = ""
    survived: bool = True
    overhead: Bytes = field(default_factory=Bytes)


def _nameless_listener() -> tuple[socket.socket, int]:
    """A socket that only a descriptor leads to, so that not even a kill leaves a file behind."""
    # Not under TMPDIR, whose path may be too long for a socket.
    with tempfile.TemporaryDirectory(prefix="tracemix-", dir="/tmp") as folder:
        listener = socket.create_server(f"{folder}/gate", family=socket.AF_UNIX, backlog=4096)
        return listener, os.open(f"{folder}/gate", os.O_PATH)


def _library_for(socket_path: str) -> int:
    path = socket_path.encode()
    library = (source.FOLDER / f"gate-{platform.machine()}.so").read_bytes()
    fd = os.memfd_create("tracemix-gate")
    os.write(fd, library.replace(b"@SOCKET@".ljust(len(path), b"\0"), path))
    return fd


class Gate:
    """Frida's own child gating is not used: it holds a child at both fork and exec, and crashes static programs."""

    def __init__(self, log: SharedLog) -> None:
        self.holds: list[Hold] = []
        self._log = log
        self._listener, self._socket_fd = _nameless_listener()
        self._library_fd = _library_for(own_path(self._socket_fd))
        self._library = own_path(self._library_fd)
        self._workers = ThreadPoolExecutor(4, "gate")
        self._door = threading.Thread(target=self._accept, name="gate", daemon=True)
        self._door.start()

    def environment(self, given: Mapping[str, str]) -> dict[str, str]:
        preloaded = [given["LD_PRELOAD"]] if "LD_PRELOAD" in given else []
        return {**given, "LD_PRELOAD": ":".join([self._library, *preloaded])}

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._door.join()
        self._workers.shutdown()
        self._listener.close()
        os.close(self._socket_fd)
        os.close(self._library_fd)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                self._workers.submit(self._serve, self._listener.accept()[0])

    def _serve(self, connection: socket.socket) -> None:
        with connection:
            arrival = connection.recv(_ARRIVAL.size, socket.MSG_WAITALL)
            if len(arrival) < _ARRIVAL.size:
                return
            pid = struct.unpack("iii", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]
            hold = Hold(pid, *_ARRIVAL.unpack(arrival))
            self.holds.append(hold)
            before = io_of(pid)
            try:
                self._enter(pid)
            except _ENTRY_ERRORS as error:
                hold.failure = describe(error)
                hold.survived = not select.select([connection], [], [], 0.05)[0]
                if hold is self.holds[0]:
                    connection.recv(1)  # the command must not run unrecorded, so it waits here until it is killed
            hold.overhead = io_of(pid).less(before)
            hold.released = boot_ns()

    def _enter(self, pid: int) -> None:
        if os.readlink(f"/proc/{pid}/ns/pid") != os.readlink("/proc/self/ns/pid"):
            raise frida.NotSupportedError("it is in a PID namespace of its own")
        options = {"log": self._log.path, "gate": self._library, "capacity": self._log.capacity}
        with limited(ENTER_TIMEOUT_S):
            alone = psutil.Process(pid).num_threads() == 1
            # Frida's own hooks would catch the JVM's SIGSEGV, and hang the exit of a forked child.
            session = frida.attach(
                pid, exceptor="off", exit_monitor=False, unwind_broker=False, thread_suspend_monitor=False
            )
            try:
                script = session.create_script(source.native_script("program.js"))
                script.load()
                script.exports_sync.start(options | {"alone": alone})
                script.eternalize()
            finally:
                session.detach()
