"""Known answers for real phones' files, and what must not leak from them."""

import json
import re

import pyarrow.parquet as pq
import pytest

import tracemix
from tests.formats.build import figures, rows_of, total
from tracemix.recorder.formats.perfetto.power import read_power
from tracemix.traces.totals import totals

PERFETTO = "perfetto/a13_pixel6a_sched_rails.perfetto-trace"
CAPTURES = {
    "pcap/pcapdroid_rawip.pcap": (1505, 622, 615, 5940, 4185),
    "pcap/kakaotalk_sll_a4_xiaomi.pcap": (347, 13998, 35763, 661, 1479),
    "pcap/dot_ethernet_a10.pcap": (532, 20930, 76656, 0, 0),
    "pcap/tcpdump_any_sll_a11_pixel5.pcap": (852, 10819, 760190, 508, 1570),
}
HARS = {"har/a11_pixel5_17track.har": (65, 925043), "har/a11_pixel5_15five.har": (114, 1911308)}
LOGS = [f"strace/a6_nexus5_{name}" for name in ("gmail", "image0", "webimage_net.strace")]
ALL = [PERFETTO, *CAPTURES, *HARS, *LOGS, "strace/mobigen_facebook.txt"]


@pytest.mark.parametrize(("name", "answer"), CAPTURES.items())
def test_captures(phone_data, name, answer):
    trace = tracemix.import_files(phone_data / name)
    found = figures(trace)
    names = ("packets", "tcp_up_bytes", "tcp_down_bytes", "udp_up_bytes", "udp_down_bytes")
    assert tuple(found[name] for name in names) == answer
    assert total(trace, "net_send") == answer[1] + answer[3] - found["retransmitted_up_bytes"]
    assert total(trace, "net_recv") == answer[2] + answer[4] - found["retransmitted_down_bytes"]
    assert found["not_ip_packets"] == (273 if "pixel5" in name else 0)


@pytest.mark.parametrize(("name", "answer"), HARS.items())
def test_har(phone_data, name, answer):
    trace = tracemix.import_files(phone_data / name)
    assert (figures(trace)["entries"], total(trace, "net_recv")) == answer


def test_strace_of_gmail(phone_data):
    trace = tracemix.import_files(sorted((phone_data / LOGS[0]).iterdir()), app=10071)
    found = figures(trace)
    calls = [(found[f"{name}_calls"], found[f"{name}_bytes"]) for name in ("read", "pread", "write", "writev")]
    assert calls == [(23, 268532), (72, 58406), (10, 152), (4, 523)]
    assert (found["openat_calls"], found["openat_failed"]) == (86, 6)
    assert set(rows_of(trace, "app")) == {"com.google.android.gm"}
    assert total(trace, "file_write") == 0, "all of these writes go to /proc, pipes and the log"


def test_strace_of_a_download(phone_data):
    trace = tracemix.import_files(phone_data / LOGS[2])
    assert (len(rows_of(trace, "amount", kind="net_recv")), total(trace, "net_recv")) == (418, 638860)


def test_display_sockets_are_not_network(phone_data):
    trace = tracemix.import_files(phone_data / LOGS[1])
    assert figures(trace)["recvfrom_bytes"] > 0 == total(trace, "net_recv")


def test_mobigen(phone_data):
    path = phone_data / "strace/mobigen_facebook.txt"
    trace = tracemix.import_files(path)
    # The known total adds up the result column, in which a failed read is -1.
    failed = len(re.findall(r" read \d+ -1$", path.read_text(), re.MULTILINE))
    found = [figures(trace)[f"{name}_bytes"] for name in ("read", "pread", "write", "pwrite")]
    assert found == [2058944 + failed, 3024615, 1322452, 10984564]
    assert (total(trace, "file_read"), total(trace, "file_write")) == (sum(found[:2]), sum(found[2:]))
    assert trace.is_kind("file_sync").sum() == 997


def test_perfetto(phone_data):
    trace = tracemix.import_files(phone_data / PERFETTO, keep_names=True)
    assert figures(trace)["switches"] == 11086
    assert trace.meta.duration_ns / 1e9 == pytest.approx(1.918667, abs=1e-6)
    assert total(trace, "cpu") / 1e9 == pytest.approx(2.308138, abs=1e-6)
    assert trace.meta.details["cpu_weighted"] is False
    server = [row for row in rows_of(trace, "app", "thread", "amount", kind="cpu") if row[0] == "system_server"]
    # The known total lacks two threads that lived too briefly for the process list; their creation is in the trace.
    brief = sum(amount for _, thread, amount in server if thread in ("TransferPipe-7783", "TransferPipe-7816"))
    assert brief > 0
    assert (sum(row[2] for row in server) - brief) / 1e9 == pytest.approx(0.369079, abs=1e-6)
    assert "file_write" not in trace.meta.sources


def test_power_rails(phone_data):
    joules = read_power(phone_data / PERFETTO).rails.groupby("rail")["joules"]
    assert len(joules) == 16
    assert (joules.last() - joules.first()).sum() == pytest.approx(1.197946, abs=1e-6)


@pytest.mark.parametrize("phone", ["a8_pixel", "a10_pixel", "a13_mtk_tablet"])
def test_a_history_in_both_forms_counts_once(phone_data, phone):
    twins = sorted((phone_data / "batterystats").glob(f"{phone}.*"))
    both, one = (totals(tracemix.import_files(files)) for files in (twins, twins[1]))
    for kind in ("screen", "wakelock"):
        assert both[kind]["seconds"] == pytest.approx(one[kind]["seconds"], abs=0.01)
        assert both[kind]["count"] == one[kind]["count"]


def test_unknown_app_lists_those_present(phone_data, cli, tmp_path):
    done = cli("import", phone_data / PERFETTO, "--app", "systemui", "-o", tmp_path / "t.parquet")
    assert done.code == 2
    assert "Did you mean com.android.systemui?" in done.err
    assert "surfaceflinger (1000)" in done.err


@pytest.mark.parametrize("name", ALL)
def test_no_name_reaches_a_default_trace(phone_data, tmp_path, name):
    trace = tracemix.import_files(phone_data / name, tmp_path / "t.parquet")
    stored = pq.read_table(trace.path)
    for chunk in stored["resource"].chunks:
        assert all(re.fullmatch(r"(\w+/[a-z]\d+(\.[a-z-]{2,10})?)?", label) for label in chunk.dictionary.to_pylist())
    for chunk in stored["thread"].chunks:
        assert all(re.fullmatch(r"t\d+", label) for label in chunk.dictionary.to_pylist())
    assert not any(re.search(r"[/\s]|\d+\.\d+\.\d+", app) for app in set(stored["app"].to_pylist()))
    metadata = json.dumps(json.loads(stored.schema.metadata[b"tracemix"]))
    assert not re.search(r"/|@|\d+\.\d+\.\d+|::|\.(com|net)|pixel|nexus", metadata.lower())
