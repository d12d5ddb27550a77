"""The server on real sockets, with each way of polling."""

import contextlib
import gc
import os
import socket
import threading
import time
import weakref
import zlib
from functools import partial

import pytest
import trio

from tests.remote_host.support import MS, connect, datagram, read, script_of, start, sync, tag
from tracemix.errors import UserError
from tracemix.remote_host import arrival, control, desk, streams
from tracemix.remote_host.client import HostClient, parse_address
from tracemix.remote_host.poller import BestPoller, TaskPoller
from tracemix.remote_host.runs import HostedRun
from tracemix.remote_host.server import open_ports, serve
from tracemix.remote_host.timers import clock_ns

pytestmark = pytest.mark.alone

HOUR = 3_600_000 * MS


@pytest.fixture(scope="module", params=[BestPoller, TaskPoller])
def client(request):
    ports, stop = open_ports("127.0.0.1", 0), threading.Event()
    server = partial(serve, ports, "a secret", until=lambda runs: stop.is_set(), make_poller=request.param)
    thread = threading.Thread(target=trio.run, args=[server])
    thread.start()
    yield HostClient("127.0.0.1", ports.number, "a secret")
    stop.set()
    thread.join()


def test_a_run_is_served_and_reported(client):
    script = script_of([(8, 0, 300, 30 * MS)], [(200, MS, 1000)], [(2, 0, 50)], [(99, 0, 1)], udp=[2])
    run = client.upload(script)
    with connect(client) as pushed, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.settimeout(10)
        udp.connect((client.address, client.port))
        pushed.sendall(tag(script, 0))
        udp.send(datagram(script, 2, 0))
        zero = start(client, script, 300 * MS)
        assert len(read(pushed, 300)) == 300
        assert clock_ns() >= zero + 30 * MS
        with connect(client) as link:
            link.sendall(tag(script, 1) + bytes(192))
            assert len(read(link, 1000)) == 1000
        udp.send(datagram(script, 2, 1, 40))
        assert len(udp.recv(999)) == 50
    sync(client, script, 2)
    report = client.report(run)
    assert [report["before_zero"][key] for key in ("bytes_received", "bytes_sent", "datagrams_received")] == [20, 0, 1]
    assert [report["after_zero"][key] for key in ("bytes_received", "bytes_sent", "datagrams_sent")] == [240, 1350, 1]
    assert (report["pushes"], report["unfinished_steps"], report["ended"]) == (1, 1, True)
    assert report["cpu_s"] > 0
    client.forget(run)
    with pytest.raises(UserError, match="does not know this run"):
        client.report(run)


def test_it_keeps_reading_while_a_large_reply_is_not_being_read(client):
    size = 30_000_000
    script = script_of([(8, 0, size), (size, 0, 5)])
    client.upload(script)
    with connect(client) as link:
        link.sendall(tag(script, 0) + bytes(size - 8))
        data = read(link, size + 5)
    assert len(data) == size + 5
    assert len(zlib.compress(data[:1_000_000])) >= 1_000_000


def test_forgetting_one_run_closes_its_connections_and_no_others(client):
    first, second = (script_of([(8, 0, 1), (9, 0, 1)]) for _ in range(2))
    run = client.upload(first)
    client.upload(second)
    with connect(client) as one, connect(client) as two:
        for link, script in ((one, first), (two, second)):
            link.sendall(tag(script, 0))
            assert len(read(link, 1)) == 1
        client.forget(run)
        two.sendall(b"x")
        assert (len(read(one, 1)), len(read(two, 1))) == (0, 1)


@pytest.fixture
def freed(monkeypatch):
    """Set once an uploaded run has left memory, without the garbage collector, which an idle host never runs."""
    event = threading.Event()

    def watched_run(*arguments):
        run = HostedRun(*arguments)
        weakref.finalize(run, event.set)
        return run

    monkeypatch.setattr(desk, "HostedRun", watched_run)
    gc.disable()
    yield event
    gc.enable()


@pytest.mark.parametrize("started", [False, True])
@pytest.mark.parametrize("step", [(1, HOUR, 1), (1, 0, 1, HOUR)], ids=["pause", "push"])
def test_a_forgotten_run_is_freed_though_steps_are_waiting(client, freed, step, started):
    script = script_of(*[[(1, 0, 1), step]] * 2, udp=[1])
    run = client.upload(script)
    (partial(start, after_ns=HOUR) if started else sync)(client, script)
    with connect(client) as link, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.settimeout(10)
        udp.sendto(datagram(script, 1, 0), (client.address, client.port))
        link.sendall(tag(script, 0))
        assert len(read(link, 1)) == len(udp.recv(9)) == 1
        assert not freed.is_set()
        client.forget(run)
        assert freed.wait(5)


def test_a_forgotten_run_is_freed_though_a_datagram_awaits_its_proof(client, freed):
    script = script_of([(1, 0, 1)], udp=[0])
    run = client.upload(script)
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.sendto(datagram(script, 0, 0), (client.address, client.port))
    while not client.report(run)["datagrams_unproved"]:
        time.sleep(0.01)
    client.forget(run)
    assert freed.wait(5)


def test_garbage_and_silent_and_slow_connections_do_not_disturb_a_run(client, monkeypatch):
    monkeypatch.setattr(streams, "MAX_STRANGERS", 20)
    script = script_of([(8, 0, 10)])
    client.upload(script)
    with contextlib.ExitStack() as links, socket.socket(type=socket.SOCK_DGRAM) as udp:
        silent = links.enter_context(connect(client))
        start(client, script)
        strangers = [links.enter_context(connect(client, "127.0.0.2")) for _ in range(30)]
        assert read(strangers[0], 1) == b""
        for opening in (b"abc", os.urandom(5000), control.MAGIC + os.urandom(99), *[control.MAGIC] * 70):
            links.enter_context(connect(client, "127.0.0.2")).sendall(opening)
            udp.sendto(opening, (client.address, client.port))
        for byte in tag(script, 0):
            silent.sendall(bytes([byte]))
            time.sleep(0.002)
        assert len(read(silent, 10)) == 10
        assert client.upload(script_of())


def test_an_oversized_upload_is_refused_before_it_is_read(client):
    with connect(client) as link:
        client._shake_hands(link)
        link.sendall(control.FRAME.pack(control.Code.UPLOAD, 1 << 40, bytes(32)))
        assert b"no script of that size" in read(link, 999)


def test_a_request_that_was_changed_on_the_way_is_not_carried_out(client):
    run = client.upload(script_of())
    with connect(client) as link:
        header = client._shake_hands(link).header(control.Code.REPORT, run.encode())
        link.sendall(bytes([control.Code.FORGET]) + header[1:] + run.encode())
        assert read(link, 1) == b""
    assert client.report(run)["started"] is False


def test_a_wrong_secret_and_an_absent_host_are_named(client):
    with pytest.raises(UserError, match="another secret"):
        HostClient(client.address, client.port, "a guess").upload(script_of())
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match="cannot be reached"):
            HostClient(*unused.getsockname(), "a secret").report("x")


def test_addresses():
    assert parse_address("Lab.example") == ("lab.example", control.DEFAULT_PORT)
    assert parse_address("127.0.0.1:80") == ("127.0.0.1", 80)
    assert parse_address("::1") == ("::1", control.DEFAULT_PORT)
    assert parse_address("[::1]:80") == ("::1", 80)
    for wrong in ("", "a:b", "a:99999", "http://a/"):
        with pytest.raises(UserError, match="not the address"):
            parse_address(wrong)


def test_bytes_count_from_their_arrival_and_not_from_when_they_are_read():
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(listener.getsockname()) as near,
        listener.accept()[0] as far,
    ):
        assert arrival.ask_for_stamps(far)
        stamped = []
        for _ in range(5):  # the kernel needs a moment to begin stamping
            before = clock_ns()
            near.sendall(b"x")
            time.sleep(0.01)
            reading = clock_ns()
            stamped.append(before <= arrival.receive_stamped(far)[1] < reading)
        assert any(stamped)
