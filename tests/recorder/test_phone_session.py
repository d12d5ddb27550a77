"""The agent in processes that are already running, drained through a remote Frida device on loopback."""

import signal
import time

import pytest

from tests.recorder.remote import APP, tell
from tracemix.recorder.phone import frida_session
from tracemix.recorder.phone.frida_trace import read_frida


def amounts(trace, kind):
    return trace.ints("amount")[trace.is_kind(kind)]


def test_calls_and_cpu_of_a_running_app_and_of_a_later_process(remote):
    first = remote.start()
    tell(first, "burn(0.3); write('before', 1)")
    session = remote.record()
    before = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    tell(first, "write('a', 100, 20000); in_thread(burn, 0.2)")
    second = remote.start()
    remote.wait_for("all entered", 2)
    tell(second, "s = socket.socket(type=socket.SOCK_DGRAM); s.bind(('127.0.0.1', 0))")
    tell(second, "s.sendto(bytes(77), s.getsockname()); s.recv(99)")
    session.stop()

    trace, zero = read_frida(remote.folder / "raw")
    assert amounts(trace, "file_write").tolist() == [100] * 20000
    assert amounts(trace, "net_send").tolist() == amounts(trace, "net_recv").tolist() == [77]
    assert zero + trace.ints("t_ns")[trace.is_kind("file_write")][0] > before
    cpu = trace.actions[trace.is_kind("cpu")].groupby("thread", observed=True).amount.sum() / 1e9
    assert cpu.drop([str(first.pid), str(second.pid)]).tolist() == pytest.approx([0.2], abs=0.01)
    assert cpu[str(first.pid)] < 0.2
    assert set(trace.actions.app) == {APP}
    assert "wakelock" not in trace.meta.sources
    assert "Java bridge failed" in trace.meta.notes[0]
    assert "1 of the app's processes started" in trace.meta.notes[1]


def test_the_app_lives_on_and_can_be_recorded_again(remote, tmp_path):
    app = remote.start()
    session = remote.record()
    tell(app, "go = threading.Event(); t = threading.Thread(target=go.wait); t.start()")
    session.stop()
    tell(app, "go.set(); t.join(); in_thread(write, 'b', 5)")
    (tmp_path / "raw").rename(tmp_path / "first")
    session = remote.record()
    tell(app, "write('c', 7)")
    session.stop()
    assert amounts(remote.trace(), "file_write").tolist() == [7]


def test_a_crash_keeps_what_had_arrived(remote):
    app = remote.start()
    session = remote.record()
    tell(app, "write('a', 9)")
    remote.wait_for("recording", 2)
    app.kill()
    remote.wait_for("gone")
    session.stop()
    assert amounts(remote.trace(), "file_write").tolist() == [9]


def test_a_frozen_process_loses_nothing(remote):
    app = remote.start()
    session = remote.record()
    tell(app, "write('a', 9)")
    app.send_signal(signal.SIGSTOP)
    remote.wait_for("recording", 2)
    app.send_signal(signal.SIGCONT)
    session.stop()
    assert amounts(remote.trace(), "file_write").tolist() == [9]


@pytest.mark.parametrize("fault", ["faster than", "could not enter", "was lost"])
def test_the_trace_ends_where_it_would_be_incomplete(remote, monkeypatch, fault):
    monkeypatch.setattr(frida_session, "RING_RECORDS", 2**14)
    app = remote.start()
    session = remote.record()
    tell(app, "write('a', 9)")
    remote.wait_for("recording", 2)
    if fault == "faster than":
        tell(app, "write('b', 1, 200000)")
    elif fault == "could not enter":
        remote.start(join=False)
    else:
        remote.portal.stop()
    remote.wait_for("gap")
    tell(app, "write('c', 5)")
    session.stop()
    trace = remote.trace()
    assert amounts(trace, "file_write")[0] == 9
    assert 5 not in amounts(trace, "file_write")
    assert fault in trace.meta.notes[0]
