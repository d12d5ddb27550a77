import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.build import (
    ACK,
    PHONE,
    SERVER,
    START_S,
    SYN,
    block,
    download,
    figures,
    imported,
    ip,
    padded,
    pcap,
    pcapng,
    rows_of,
    tcp,
    total,
    udp,
)
from tracemix.errors import UserError
from tracemix.recorder.formats.pcap.streams import new_bytes

MS = 10**6
SIX = {"phone": "2a00:1::5", "server": "2606:4700::1"}
DOWNLOAD = [
    (0, "net_connect", 10 * MS),
    (20 * MS, "net_send", 100),
    *((t * MS, "net_recv", 1000) for t in (30, 40, 50)),
    (60 * MS, "net_close", 0),
]


def cooked(packet, up, new=False):
    if new:
        return struct.pack(">HxxIHBB8x", 0x800, 3, 1, 4 * up, 6) + packet
    return struct.pack(">HHH8xH", 4 * up, 1, 6, 0x800) + packet


def is_up(packet):
    return packet[12] == 192


@pytest.mark.parametrize(
    "capture",
    [
        pcap(download()),
        pcap(download(**SIX)),
        pcap(download(), order=">", nanoseconds=True),
        pcap(download(), snap=40),
        pcap([(bytes(12) + b"\x08\x00" + packet).ljust(60, b"\0") for packet in download()], link=1),
        pcap([bytes(12) + b"\x81\x00\x00\x05\x86\xdd" + packet for packet in download(**SIX)], link=1),
        pcap([cooked(packet, is_up(packet)) for packet in download()], link=113),
        pcap([cooked(packet, is_up(packet), new=True) for packet in download()], link=276),
        pcap([b"\x02\0\0\0" + packet for packet in download()], link=0),
        pcap(download(phone="127.0.0.1", server="127.0.0.1")),
        pcapng(download()),
        pcapng(download(**SIX), order=">"),
    ],
    ids=range(12),
)
def test_every_wrapping_gives_the_same_rows(tmp_path, capture):
    assert rows_of(imported(tmp_path, capture), "t_ns", "kind", "amount") == DOWNLOAD


@settings(max_examples=300)
@given(
    st.lists(st.tuples(st.integers(0, 2), st.integers(0, 60), st.integers(1, 15)), min_size=1, max_size=25),
    st.sampled_from([0, 2**31 - 30, 2**32 - 30]),
)
def test_each_byte_counts_when_it_is_first_seen(segments, first_number):
    seen, expected = set(), []
    for stream, start, size in segments:
        held = {(stream, place) for place in range(start, start + size)}
        expected.append(len(held - seen))
        seen |= held
    stream, start, size = np.array(segments).T
    new, _ = new_bytes(stream, (start + first_number) % 2**32, size)
    assert np.array_equal(np.bincount(stream, new), np.bincount(stream, expected))
    reach = {}
    for (one, begin, length), found, wanted in zip(segments, new, expected, strict=True):
        assert found == wanted or begin < reach[one]
        reach[one] = max(reach.get(one, 0), begin + length)


def test_retransmissions_and_gaps_are_reported(tmp_path):
    frames = [*download()[:4], tcp(False, 2501, 1000), tcp(False, 501, 1000), tcp(False, 1501, 400)]
    trace = imported(tmp_path, pcap(frames))
    assert rows_of(trace, "amount", kind="net_recv") == [1000, 1000, 400]
    found = figures(trace)
    assert (found["tcp_down_bytes"], found["retransmitted_down_bytes"], found["missed_bytes"]) == (3400, 1000, 600)


def test_ports_used_again_are_a_new_connection(tmp_path):
    again = [tcp(True, 9, flags=SYN), tcp(True, 9, flags=SYN), tcp(False, 0, flags=SYN | ACK), tcp(True, 10, 50)]
    trace = imported(tmp_path, pcap(download() + again))
    assert rows_of(trace, "dur_ns", "amount", kind="net_connect") == [(10 * MS, 10 * MS), (20 * MS, 10 * MS)]
    assert total(trace, "net_send") == 150


def test_a_connection_runs_on_across_files_that_overlap(tmp_path):
    frames = [*download(), udp(PHONE, "8.8.8.8", 30)]
    trace = imported(tmp_path, pcap(frames), pcapng([*frames, udp(PHONE, "8.8.8.8", 7)]))
    assert (total(trace, "net_send"), total(trace, "net_recv")) == (137, 3000)
    assert figures(trace)["retransmitted_down_bytes"] == 0


def test_fragments_and_extension_headers(tmp_path):
    header = struct.pack(">HHHH", 50000, 53, 2008, 0)
    frames = [
        ip(PHONE, SERVER, 17, header + bytes(1472), fragment=0x2000),
        ip(PHONE, SERVER, 17, bytes(528), fragment=185),
        ip(SIX["phone"], SIX["server"], 0, bytes([17, 0]) + bytes(6) + header + bytes(2000)),
    ]
    assert rows_of(imported(tmp_path, pcap(frames)), "amount", kind="net_send") == [2000, 2000]


def test_translated_and_loopback_copies_are_left_out(tmp_path):
    twins = download(phone="192.0.0.4") + download(phone=SIX["phone"], server=f"64:ff9b::{SERVER}")
    trace = imported(tmp_path, pcap(twins + download(phone="127.0.0.1", server="127.0.0.1")))
    assert total(trace, "net_recv") == 3000


def test_the_phone_can_be_named(tmp_path):
    capture = pcap(download() + download(phone="192.168.1.77", server="8.8.4.4"))
    assert "--phone-address" in imported(tmp_path, capture).meta.notes[0]
    assert total(imported(tmp_path, capture, phone_address=PHONE), "net_recv") == 3000
    assert total(imported(tmp_path, capture, phone_address=SERVER), "net_recv") == 100
    with pytest.raises(UserError, match="No packet is from or to"):
        imported(tmp_path, capture, phone_address="10.0.0.1")


def test_pcapdroid_names_each_packets_app(tmp_path):
    frames, uids = download() + download(port=40001), [10123] * 7 + [10124] * 7
    trailers = [
        padded(bytes(12) + b"\x08\x00" + frame) + struct.pack(">Ii20s4x", 0x01072021, uid, b"Chat" * (uid == 10123))
        for frame, uid in zip(frames, uids, strict=True)
    ]
    assert set(rows_of(imported(tmp_path, pcap(trailers, link=1)), "app")) == {"Chat", "uid:10124"}
    names = block(0xBAD, struct.pack("<IHBxiBB", 62652, 1, 1, 10123, 8, 4) + b"org.chatChat")
    capture = pcapng(frames, comments=[b"u-%d" % uid for uid in uids], before=names)
    for app in ("org.chat", 10123, "u0a123"):
        assert rows_of(imported(tmp_path, capture, app=app), "app") == ["org.chat"] * 6


def test_sections_may_differ_in_byte_order(tmp_path):
    capture = pcapng(download()) + pcapng(download(port=40001), order=">", start_s=START_S + 1)
    assert total(imported(tmp_path, capture), "net_recv") == 6000


def test_an_unknown_link_type_is_named(tmp_path):
    with pytest.raises(UserError, match="link type 127"):
        imported(tmp_path, pcap(download(), link=127))
