"""Small workloads, and ways to act while a command runs."""

import contextlib
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.traces.make import trace_of
from tracemix.device.control import wait_for
from tracemix.traces.file import write_trace

MS = 10**6


def row(at_ms, kind, resource="", amount=0, lasts_ms=0):
    return {"t_ns": at_ms * MS, "dur_ns": lasts_ms * MS, "kind": kind, "resource": resource, "amount": amount}


WORK = [row(0, "cpu", amount=5 * MS, lasts_ms=5), row(10, "file_write", "data/f1", 100_000)]
TCP = [row(20, "net_connect", "tcp/c1"), row(30, "net_send", "tcp/c1", 700), row(40, "net_recv", "tcp/c1", 90_000)]
UDP = [row(50, "net_send", "udp/c2", 100), row(60, "net_recv", "udp/c2", 300)]
STATES = [
    row(0, "screen", "", 100, 100),
    row(0, "wakelock", "partial/w1", 0, 100),
    row(0, "location", "gps/l1", 0, 100),
]


def ending_at(ms):
    return [row(ms, "file_write", "data/f9", 1000)]


def saved(folder, rows):
    return write_trace(trace_of(rows), folder / "workload.parquet").path


@contextlib.contextmanager
def meanwhile(action):
    """Run `action` on another thread during the block, and raise what it raises."""
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(action)
        yield
        running.result()


def await_state(standin, state):
    """Wait until the app's replay reports this state."""

    def is_there():
        return any(f'"{state}"' in path.read_text() for path in standin.app.statuses("replay"))

    assert wait_for(is_there, 60)


def await_time_zero(standin):
    assert wait_for(lambda: standin.app.replay and standin.app.replay.started.is_set(), 60)
    threading.Event().wait(0.4)


def press_ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)
