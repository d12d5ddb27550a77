"""HAR, merging, archives, damaged files, and the command."""

import contextlib
import gzip
import json
import random
import zipfile
from dataclasses import replace

import pytest

import tracemix
from tests.formats.build import START_S, download, imported, pcap, pcapng, rows_of, total
from tests.formats.test_perfetto import phone
from tests.traces.make import MS, S, trace_of
from tracemix.errors import UserError
from tracemix.recorder.formats.apps import select_apps
from tracemix.recorder.formats.base import Clock, Parsed
from tracemix.recorder.formats.merge import merge


def entry(second, size, connection="443", **timings):
    return {
        "startedDateTime": f"2023-11-14T23:13:{20 + second}.000+01:00",
        "connection": connection,
        "request": {"method": "GET", "url": "https://me:secret@a.example/x", "headersSize": 90, "bodySize": 10},
        "response": {"status": 200, "httpVersion": "HTTP/1.1", "headersSize": 100, "bodySize": size - 100},
        "timings": {"send": 0, "wait": 20, "receive": 5, **timings},
    }


HAR = json.dumps({"log": {"entries": [entry(0, 3000, connect=30, ssl=20), entry(1, 500), entry(2, 700, connect=9)]}})
STRACE = """\
23:13:20.015000 openat(AT_FDCWD, "/a", O_RDWR) = 3 <0.000010>
23:13:20.025000 write(3, "a", 64) = 64 <0.000010>
23:13:20.035000 socket(AF_INET, SOCK_STREAM, 0) = 4 <0.000010>
23:13:20.045000 sendto(4, "a", 100, 0, NULL, 0) = 100 <0.000010>
"""
SAMPLES = {
    "pcap": pcap(download(), snap=60),
    "pcapng": pcapng([packet[:60] for packet in download()]),
    "perfetto": phone().SerializeToString(),
    "strace": STRACE.encode(),
    "har": HAR.encode(),
    "csv": b"t_ns,kind,amount,resource\n0,cpu,500,\n1000,file_write,4096,data/f1\n",
    "mobigen": b'0 10 open "/a" O_RDONLY 5\n0 20 pread 5 4096 100\n0 90 close 5 0\n',
    "gzip": gzip.compress(STRACE.encode(), mtime=0),
}


def test_har_connections(tmp_path):
    trace = imported(tmp_path, HAR)
    assert rows_of(trace, "t_ns", "kind", "amount")[:3] == [
        (0, "net_connect", 10 * MS),
        (30 * MS, "net_send", 100),
        (50 * MS, "net_recv", 3000),
    ]
    assert rows_of(trace, "resource", kind="net_recv") == ["tcp/a.example#1", "tcp/a.example#1", "tcp/a.example#2"]


def test_har_counts_websocket_messages_and_not_the_cache(tmp_path):
    messages = [{"type": "receive", "time": START_S + 1.5, "opcode": 1, "data": "né"}]
    entries = [{**entry(0, 200), "_webSocketMessages": messages}, {**entry(1, 900), "_fromCache": "disk"}, {"x": 1}]
    trace = imported(tmp_path, json.dumps({"log": {"entries": entries}}))
    assert rows_of(trace, "t_ns", "amount", kind="net_recv") == [(20 * MS, 200), (1500 * MS, 3)]
    assert trace.meta.details["imported"][0]["unknown"] == 1


def test_a_capture_takes_over_from_har_while_it_runs(tmp_path):
    assert rows_of(imported(tmp_path, HAR, pcap(download())), "amount", kind="net_recv") == [1000] * 3 + [500, 700]


def test_time_of_day_meets_utc(tmp_path):
    trace = imported(tmp_path, pcap(download()), STRACE)
    assert rows_of(trace, "t_ns", kind="file_write") == [25 * MS]
    assert total(trace, "net_send") == 100
    assert any("UTC+01:00" in note for note in trace.meta.notes)
    with pytest.raises(UserError, match="--utc-offset"):
        imported(tmp_path, pcap(download(), start_s=START_S - 400), STRACE)
    trace = imported(tmp_path, pcap(download(), start_s=START_S - 400), STRACE, utc_offset="+01:00")
    assert rows_of(trace, "t_ns", kind="file_write") == [400 * S + 25 * MS]


def test_files_of_different_days_are_refused(tmp_path):
    with pytest.raises(UserError, match="not of one recording"):
        imported(tmp_path, HAR, pcap(download(), start_s=START_S + 86_400))


def test_two_tables_add_up_without_repeats(tmp_path):
    trace = imported(tmp_path, "t_ns,kind,amount\n0,cpu,5\n9,cpu,7\n", "t_ns,kind,amount\n9,cpu,7\n3,cpu,1\n")
    assert rows_of(trace, "amount") == [5, 1, 7]


def test_a_state_is_clipped_where_a_better_source_knows_it():
    lock = {"kind": "wakelock", "app": "uid:10001"}
    history = Parsed("history", trace_of([{**lock, "t_ns": 0, "dur_ns": 100 * S}]), Clock(local_ns=1_700_000_000 * S))
    in_2000 = 1_700_000_000 * S - 8400 * 86_400 * S
    log = trace_of([{**lock, "t_ns": S, "dur_ns": S}], duration_ns=10 * S)
    better = Parsed("log", log, Clock(local_ns=in_2000 + 20 * S, lacks="year"), {"org.chat": 10001}, rank=60)
    found = rows_of(merge([history, better]).trace, "t_ns", "dur_ns", "app")
    assert found == [(0, 20 * S, "org.chat"), (21 * S, S, "org.chat"), (30 * S, 70 * S, "org.chat")]


def test_one_apps_log_leaves_other_apps_alone():
    writes = [{"t_ns": 5, "kind": "file_write", "app": app, "amount": 1} for app in ("a", "b")]
    everyone = Parsed("all", trace_of(writes), Clock(boot_ns=0))
    one = replace(everyone, format="one", trace=trace_of([{**writes[0], "amount": 9}]), rank=80, whole_phone=False)
    assert sorted(rows_of(merge([everyone, one]).trace, "app", "amount")) == [("a", 9), ("b", 1)]


def test_a_kind_without_owners_is_not_recorded_for_an_app():
    rows = [{"t_ns": 0, "kind": kind, "app": app} for kind, app in (("location", ""), ("screen", ""), ("job", "a"))]
    trace = select_apps(Parsed("history", trace_of(rows)), ["A"])
    assert rows_of(trace, "kind") == list(trace.meta.sources) == ["screen", "job"]


def test_archives_and_copies(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("../notes.txt", "nothing")
        archive.writestr("run/strace.12", STRACE)
    (tmp_path / "again.gz").write_bytes(SAMPLES["gzip"])
    trace = tracemix.import_files([tmp_path / "all.zip", tmp_path / "again.gz"], keep_names=True)
    assert rows_of(trace, "thread", "amount", kind="file_write") == [("12", 64)]


@pytest.mark.parametrize("name", ["pcap", "pcapng", "perfetto", "strace", "har", "mobigen", "gzip"])
def test_a_cut_off_file_gives_what_is_whole(tmp_path, name):
    tail = b"\x0a\x20" + bytes(15) if name == "perfetto" else b""
    trace = imported(tmp_path, (SAMPLES[name] + tail)[: -6 if name != "strace" else -20])
    assert 0 < len(trace) <= len(imported(tmp_path, SAMPLES[name]))
    assert any("cut off" in note for note in trace.meta.notes)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "is empty"), (bytes(range(256)) * 9, "binary"), (b"\nDear reader,\n", "text"), (b'{"a": 1}', "text")],
)
def test_a_wrong_file_names_what_was_expected(cli, tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    done = cli("import", tmp_path / "file", "-o", tmp_path / "t.parquet")
    assert (done.code, cause in done.err, "Expected a Perfetto trace, pcap" in done.err) == (2, True, True)
    assert not (tmp_path / "t.parquet").exists()


def damaged(data, draw):
    data = bytearray(data)
    for _ in range(draw.choice([1, 1, 2, 6])):
        at, size = draw.randrange(len(data) + 1), draw.choice([0, 1, 1, 4, 30])
        choices = [
            draw.randbytes(size),
            b"\xff" * size,
            bytes(size),
            b"",
            b"9" * 20,
            b"\n",
            data[at // 2 : at // 2 + 40],
        ]
        data[at : at + size] = draw.choice(choices)
    return bytes(data[: draw.randrange(len(data) + 1)] if draw.random() < 0.15 else data)


@pytest.mark.parametrize("name", SAMPLES)
def test_damage_gives_a_trace_or_a_message(tmp_path, name):
    draw, traces = random.Random(name), 0
    for _ in range(60):
        with contextlib.suppress(UserError):
            traces += imported(tmp_path, damaged(SAMPLES[name], draw), keep_names=False).meta.duration_ns >= 0
    assert traces


def test_the_command(cli, tmp_path):
    source, output = tmp_path / "a.har", tmp_path / "t.parquet"
    source.write_text(HAR)
    done = cli("import", source, "--app", "org.browser", "-o", output, "--json")
    assert (done.json["apps"], done.json["totals"]["net_recv"]["amount"]) == (["org.browser"], 4200)
    assert done.json["totals"]["cpu"]["amount"] is None
    assert cli("import", source, "-o", output).code == 2
    assert cli("import", source, "-o", source, "--force").code == 2
    assert "Next: tracemix info" in cli("import", source, "-o", output, "--force").out


@pytest.mark.parametrize("name", ["pcap", "perfetto", "strace", "csv", "mobigen"])
def test_what_is_imported_replays(tmp_path, name):
    trace = imported(tmp_path, SAMPLES[name], keep_names=False)
    replayed = tracemix.replay(trace, tmp_path / "run", device="local").replayed
    for kind in ("file_read", "file_write", "net_send", "net_recv"):
        assert total(replayed, kind) == total(trace, kind)
    assert replayed.is_kind("cpu").sum() == trace.is_kind("cpu").sum()
