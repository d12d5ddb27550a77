"""The protocol's rules on a virtual clock, with no socket."""

import dataclasses
import itertools
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.remote_host.support import MS, datagram, script_of, tag
from tracemix.remote_host.datagram_rules import DatagramRules, Sender
from tracemix.remote_host.payload import Payload
from tracemix.remote_host.runs import KEEP_NS, HostedRun, Runs
from tracemix.remote_host.script import decode
from tracemix.remote_host.stream_rules import StreamRules
from tracemix.remote_host.tag import sync_tag

PHONE = Sender(("phone", 4000))
PAYLOAD = Payload()


class Connection:
    def __init__(self, host, address="phone"):
        self.host, self.sent, self.answers, self.closed = host, [], b"", False
        self.rules = StreamRules(host.runs, self, address)

    def write(self, data):
        self.rules.feed(data, self.host.now)
        return self

    def named(self, run):
        run.open.add(self)

    def send_payload(self, size, number, now):
        self.sent.append((now, size))

    def answer(self, data):
        self.answers += data

    def close(self):
        self.closed = True
        self.rules.stop()

    hand_to_control = close


class Host:
    def __init__(self, script):
        self.script, self.runs, self.now, self.datagrams = script, Runs(), 0, []
        self.run = HostedRun(decode(script.encode()))
        self.runs.add(self.run, 0)
        self.udp = DatagramRules(self.runs, PAYLOAD, lambda *sent: not self.datagrams.append(sent))

    def sync(self, command=0, value=0):
        return Connection(self).write(sync_tag(self.script.key) + struct.pack("<Bq", command, value))

    def open(self, connection, more=0):
        return Connection(self).write(tag(self.script, connection) + bytes(more))

    def run_until(self, end, late=0):
        while self.runs.timers.next_ns + late <= end:
            self.now = max(self.now, self.runs.timers.next_ns + late)
            self.runs.timers.fire(lambda: self.now)
        self.now = end

    def report(self):
        return self.run.report(self.now)


def test_a_step_waits_for_its_bytes_and_then_for_its_pause():
    host = Host(script_of([(100, 5 * MS, 7), (100, 2 * MS, 8), (150, 0, 9)]))
    link = host.open(0, 91)
    host.run_until(50 * MS)
    assert link.sent == []
    link.write(b"x")
    host.run_until(90 * MS)
    link.write(bytes(50))
    assert link.sent == [(55 * MS, 7), (57 * MS, 8), (90 * MS, 9)]
    assert host.report()["unfinished_steps"] == 0


def test_lateness_does_not_add_up_over_steps_in_a_row():
    host = Host(script_of([(8, 10 * MS, 1)] * 100))
    link = host.open(0)
    host.run_until(2000 * MS, late=MS)
    assert link.sent[-1][0] == 1001 * MS


def test_lateness_does_not_add_up_over_exchanges():
    host = Host(script_of([(8 + i, 10 * MS, 1) for i in range(100)]))
    link = host.open(0)
    while len(link.sent) < 100:
        host.run_until(host.runs.timers.next_ns + MS, late=MS)
        link.write(b"x")
    assert link.sent[-1][0] == 1001 * MS


def test_a_push_waits_for_time_zero_and_takes_no_debt():
    host = Host(script_of([(8, MS, 1), (9, 0, 2, 30 * MS)]))
    link = host.open(0)
    host.run_until(21 * MS, late=20 * MS)
    link.write(b"x")
    host.run_until(500 * MS)
    assert len(link.sent) == 1
    host.sync(1, 600 * MS)
    host.run_until(900 * MS, late=7)
    assert link.sent[1] == (630 * MS + 7, 2)
    report = host.report()
    assert (report["pushes"], report["push_lateness_min_ns"], report["push_lateness_max_ns"]) == (1, 7, 7)


STEPS = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 50), st.integers(-1, 900)), min_size=1, max_size=90)


@given(STEPS, st.lists(st.integers(1, 30), min_size=1), st.integers(0, 40))
def test_however_the_bytes_are_split_every_step_leaves_in_order_and_no_push_early(steps, pieces, late):
    awaited = 8 + np.cumsum([step[0] for step in steps])
    host = Host(script_of([(awaited[i], wait, i, push) for i, (_, wait, push) in enumerate(steps)]))
    host.sync(1, 100)
    link, data, sizes = Connection(host), tag(host.script, 0) + bytes(awaited[-1] - 8), itertools.cycle(pieces)
    while data:
        size = next(sizes)
        link.write(data[:size])
        data = data[size:]
        host.run_until(host.now + 3, late)
    host.run_until(10**6, late)
    assert [size for _, size in link.sent] == list(range(len(steps)))
    assert all(when >= 100 + push for (when, _), (*_, push) in zip(link.sent, steps, strict=True) if push >= 0)
    report = host.report()
    assert report["before_zero"]["bytes_received"] + report["after_zero"]["bytes_received"] == awaited[-1]


@given(st.lists(st.integers(0, 2), max_size=20), st.integers(1, 60))
def test_a_reusable_script_is_played_again_for_each_tag_on_a_stream(order, piece):
    totals = [20, 8, 33]
    host = Host(script_of([(20, 0, 100)], [], [(10, 0, 5), (30, 0, 6)], client_total=totals))
    data = b"".join(tag(host.script, i) + bytes(totals[i] - 8) for i in order)
    link = Connection(host)
    for at in range(0, len(data), piece):
        link.write(data[at : at + piece])
    assert [size for _, size in link.sent] == [size for i in order for size in ([100], [], [5, 6])[i]]
    assert (host.report()["connections"], host.report()["unfinished_steps"]) == (len(order), 0)


def test_an_unknown_a_used_and_a_udp_tag_close_the_connection():
    host = Host(script_of([(8, 0, 1)], [(1, 0, 1)], udp=[1]))
    assert not host.open(0).closed
    for link in (Connection(host).write(b"GET / HTTP/1.1"), host.open(0), host.open(1)):
        assert link.closed
        assert link.sent == []


def test_sync_requests_may_arrive_byte_by_byte():
    host = Host(script_of())
    host.now, link = 42, Connection(host)
    for byte in sync_tag(host.script.key) + struct.pack("<BqBqBq", 0, 0, 1, 99, 2, 0):
        link.write(bytes([byte]))
    assert link.answers == struct.pack("<q", 42) * 3
    assert (host.run.zero_ns, host.report()["ended"]) == (99, True)
    assert host.sync(3).closed


def test_a_datagram_is_answered_only_once_its_address_has_proved_itself():
    host = Host(script_of([(1, 0, 2), (1, 0, 0), (1, 0, 900)], udp=[0]))
    host.udp.feed(datagram(host.script, 0, 0), Sender(("stranger", 1)), 0)
    host.udp.feed(datagram(host.script, 0, 0), PHONE, 0)
    assert host.datagrams == []
    host.sync()
    assert [(data[:4], len(data), to) for data, to in host.datagrams] == [
        (b"\0\0", 2, PHONE),
        (b"", 0, PHONE),
        (b"\2\0\0\0", 900, PHONE),
    ]
    assert host.report()["datagrams_unproved"] == 1


def test_a_lost_datagram_is_counted_despite_duplicates_and_holds_nothing_up():
    host = Host(script_of([(i + 1, 0, 4) for i in range(5)], udp=[0]))
    host.sync()
    for number in (0, 4, 2, 2, 0):
        host.udp.feed(datagram(host.script, 0, number), PHONE, 0)
    assert len(host.datagrams) == 5
    assert host.report()["datagrams_missing"] == 2


def test_a_reusable_udp_script_starts_again_at_number_zero():
    host = Host(script_of([(2, 0, 4)], udp=[0], client_total=[2]))
    host.sync()
    for number in (0, 1) * 3:
        host.udp.feed(datagram(host.script, 0, number), PHONE, 0)
    assert [data for data, _ in host.datagrams] == [bytes(4)] * 3
    assert len(host.udp.reused_flows) == 1


@given(st.binary(max_size=40))
def test_garbage_gets_no_answer(data):
    host = Host(script_of([(1, 0, 4)], [(8, 0, 4)], udp=[0]))
    host.sync()
    host.udp.feed(data, PHONE, 0)
    link = Connection(host).write(data)
    assert (host.datagrams, link.sent, link.answers) == ([], [], b"")


def test_a_run_waits_hours_for_its_engine_and_then_expires():
    host = Host(script_of([(8, 0, 1)]))
    host.runs.expire(KEEP_NS)
    link = host.open(0)
    assert not link.closed
    host.runs.expire(2 * KEEP_NS)
    assert link.closed
    assert host.runs.by_id == {}


def test_forgetting_a_run_leaves_the_other_timers_in_order():
    host, fired = Host(script_of([(8, MS, 1)])), []
    host.open(0)
    for due in (5 * MS, 2 * MS, 6 * MS, 7 * MS, 3 * MS):
        host.runs.timers.at(due, fired.append)
    host.runs.forget(host.run.id)
    host.run_until(9 * MS)
    assert fired == [2 * MS, 3 * MS, 5 * MS, 6 * MS, 7 * MS]


@given(st.integers(0, 200), st.integers(0, 255))
def test_a_damaged_script_is_refused_or_can_be_followed(at, value):
    data = bytearray(script_of([(8, 0, 1), (9, 0, 1)], [(1, 0, 1)], udp=[1]).encode())
    data[at] = value
    try:
        script = decode(data)
    except ValueError:
        return
    assert script.first_step[-1] == len(script.send) == 3


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"send": np.array([70_000])}, "datagram"), ({"wait_ns": np.array([-1])}, "negative"), ({"key": b""}, "key")],
)
def test_an_impossible_script_is_refused(change, cause):
    with pytest.raises(ValueError, match=cause):
        dataclasses.replace(script_of([(1, 0, 1)], udp=[0]), **change).check()
