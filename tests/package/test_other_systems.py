"""What can be checked on Linux of how tracemix behaves on Windows."""

import subprocess
import sys

import pytest

import tracemix
from tests.replayer.traces import cpu
from tests.traces.make import MS, trace_of
from tracemix.commands import quoted
from tracemix.replayer import java

pytestmark = pytest.mark.alone

# The libraries are loaded as on Linux. Then tracemix is loaded again, without what Windows lacks.
AS_ON_WINDOWS = """
import importlib, os, pkgutil, select, signal, socket, sys, time

def import_all():
    for found in pkgutil.walk_packages(importlib.import_module("tracemix").__path__, "tracemix."):
        if not found.name.endswith("__main__") and "-" not in found.name:
            importlib.import_module(found.name)

import_all()
for name in [name for name in sys.modules if name.startswith("tracemix")]:
    del sys.modules[name]
sys.modules.update(dict.fromkeys(["fcntl", "resource", "pwd", "grp", "termios", "tty", "pty"]))
for module, names in {
    os: "fork killpg setsid getuid geteuid sysconf sched_getaffinity memfd_create pread O_PATH O_NONBLOCK",
    select: "epoll poll POLLIN",
    signal: "SIGKILL SIGHUP SIGSTOP SIGCONT SIGCHLD SIGALRM SIGPIPE SIGQUIT SIGUSR1",
    socket: "AF_UNIX SO_PEERCRED SO_REUSEPORT MSG_DONTWAIT",
    time: "clock_gettime_ns CLOCK_BOOTTIME CLOCK_MONOTONIC",
}.items():
    for name in names.split():
        delattr(module, name)
sys.platform = "win32"
import_all()
sys.exit(importlib.import_module("tracemix.cli").main(["record", "-o", "t.parquet", "--", "dir"]))
"""


def test_every_module_loads_and_recording_a_program_asks_for_linux(tmp_path):
    done = subprocess.run([sys.executable, "-c", AS_ON_WINDOWS], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "needs Linux" in done.stderr) == (2, True), done.stderr


def test_the_next_command_is_quoted_for_the_shell_in_use(monkeypatch):
    assert quoted("my runs/a") == "'my runs/a'"
    monkeypatch.setattr(sys, "platform", "win32")
    assert (quoted(r"runs\a"), quoted(r"my runs\a")) == (r"runs\a", r'"my runs\a"')


def test_the_engine_times_short_bursts_without_the_threads_cpu_clock(monkeypatch, tmp_path):
    monkeypatch.setattr(java, "_OPTIONS", (*java._OPTIONS, "-Dos.name=Windows 11"))
    trace = trace_of([cpu(10 * n, 2) for n in range(20)])
    run = tracemix.replay(trace, tmp_path / "run", device="local", cpu="time", report=False)
    assert run.ok
    # The last burst may run over. With CPU time in steps of 16 ms, the bursts would come to 320 ms.
    assert 40 * MS <= run.summary["totals"]["cpu"]["amount"] < 56 * MS
