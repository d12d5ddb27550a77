"""Raw folders that the stand-in cannot make: suspend, jumps of the wall clock, time zones, damage."""

import struct
from datetime import UTC, datetime
from types import SimpleNamespace

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats import test_perfetto as perfetto
from tests.history.support import spans
from tests.traces.make import MS, trace_of
from tracemix.errors import RunError
from tracemix.recorder.phone.assemble import assemble
from tracemix.recorder.phone.raw import CAPTURE, PERFETTO, SAMPLES, Setup
from tracemix.traces.room import TooLarge
from tracemix.traces.totals import totals

APP, UID = "org.maps", 10007
NEW_YEAR = datetime(2031, 1, 1, tzinfo=UTC).timestamp()
HISTORY_AHEAD_MS = 7_000_000


class Raw:
    """Writes samples at times in seconds since boot. The phone is in UTC-3:30, and starts recording at 100 s."""

    def __init__(self, folder, **setup):
        self.folder, self.text = folder, ""
        self.wall_at_boot = NEW_YEAR + 3.5 * 3600 - 105
        Setup([APP], token="@@", uids={APP: UID, "org.chat": 10008}, **setup).save(folder)

    def add(self, at, name, *lines):
        stamp = f"{at:.2f} {self.wall_at_boot + at:.6f}"
        self.text += "\n".join([f"@@ {name} {stamp}", *lines, f"@@ . {stamp}\n"])

    def local(self, at):
        return f"{datetime.fromtimestamp(self.wall_at_boot + at - 3.5 * 3600, UTC):%m-%d %H:%M:%S.%f}"[:-3]

    def history(self, at, since, *records, wall_error=0):
        """Records are (time, items). Android logs the dump itself last."""
        records = [*records, (at, "Est=1")]
        times = [round(time * 1000) for time, _ in records]
        lines = [f"9,h,0:TIME:{round((self.wall_at_boot + wall_error) * 1000) + times[0]}"]
        lines += [f"9,h,{b - a},{items}" for a, b, (_, items) in zip([times[0], *times], times, records, strict=False)]
        pool = [f'9,hsp,0,{UID},"lock"', '9,hsp,1,0,"dump"']
        end = f"NEXT: {times[-1] + HISTORY_AHEAD_MS + 1}"
        self.add(at, "history", f"FROM {since * 1000 + HISTORY_AHEAD_MS}", *pool, *lines, end)

    def network(self, at, received):
        self.add(at, "network", "  mAppUidStatsMap:", f"    {UID} {received} 1 0 0")

    def assemble(self):
        (self.folder / SAMPLES).write_text(self.text)
        return assemble(self.folder)


def stat(pid, ticks, started_s):
    return f"{pid} (a b) S 1 1 0 0 -1 0 0 0 0 0 {ticks} 0 0 0 20 0 1 0 {started_s * 100} 0"


def night(folder):
    """Over New Year, with an hour's sleep and the clock set back by a day."""
    raw = Raw(folder)
    request = f"gps provider +registration {UID}/{APP}/1 -> Request[@+1s0ms HIGH_ACCURACY]"
    raw.history(99, 90, (90, "Bp=n,+r,+S"))
    raw.add(99, "location", "-0330", "Event Log:")
    raw.network(99, 50)
    raw.add(100, "start")
    raw.history(110, 99, (99, "Bp=n,+r,+S"), (102, "+Ewl=0"), (109.5, "-S"))
    raw.add(110, "location", "-0330", "Event Log:", f"  {raw.local(103)}: {request}")
    raw.network(110, 150)
    raw.wall_at_boot -= 86_400
    raw.add(3710, "network")
    raw.network(3711, 450)
    raw.add(3712, "end")
    raw.network(3712, 30)
    raw.history(3712, 109, (109.5, "Bp=n,+r"), (111, "-Ewl=0"), (3711, "+S"))
    ended = f"  {raw.local(112)}: {request.replace('+reg', '-reg').partition(' ->')[0]}"
    raw.add(3712, "location", "-0330", "Event Log:", f"  {raw.local(103.001)}: {request}", ended)
    return raw


def test_one_clock_through_sleep_new_year_and_a_jump(tmp_path):
    parsed = night(tmp_path).assemble()
    assert (parsed.clock.boot_ns, parsed.trace.meta.duration_ns) == (100 * 10**9, 3612 * 10**9)
    assert spans(parsed, "wakelock") == [(APP, 2000, 11_000)]
    assert spans(parsed, "location") == [(APP, 3000, 12_000)]
    assert spans(parsed, "screen") == [("", 0, 9500), ("", 3_611_000, 3_612_000)]
    # A dump that failed is skipped, and a counter that began anew counts from zero.
    assert parsed.trace.where(parsed.trace.is_kind("net_recv")).ints("amount").tolist() == [100, 300, 30]
    assert any("wall clock was set" in note for note in parsed.trace.meta.notes)


@settings(max_examples=40)
@given(st.integers(0, 1500))
def test_any_part_of_the_raw_output_gives_a_trace(tmp_path_factory, length):
    raw = night(tmp_path_factory.mktemp("raw"))
    has_started = length >= raw.text.index("@@ history 110")
    raw.text = raw.text[:length]
    if not has_started:
        with pytest.raises(RunError, match="before it had begun"):
            raw.assemble()
        return
    found = totals(raw.assemble().trace)
    assert found["net_recv"]["amount"] in (None, 100, 400, 430)


def test_a_history_with_a_wrong_wall_time_is_placed_by_its_own_dumps(tmp_path):
    raw = Raw(tmp_path)
    raw.history(99, 90, (90, "Bp=n,+r"), wall_error=500)
    raw.add(100, "start")
    raw.add(110, "end")
    raw.history(110, 99, (99, "Bp=n,+r"), (102, "+Ewl=0"), (104, "-Ewl=0"), wall_error=500)
    ((_, start, end),) = spans(raw.assemble(), "wakelock")
    assert (start, end) == (pytest.approx(2000, abs=10), pytest.approx(4000, abs=10))


@pytest.mark.parametrize(("full_at", "recorded"), [(104, True), (99, False)])
def test_no_history_while_plugged_in_and_full_is_not_zero(tmp_path, full_at, recorded):
    raw = Raw(tmp_path)
    raw.add(100, "start")
    raw.add(200, "end")
    raw.history(200, 90, (90, "Bp=u,Bs=c,+S"), (full_at, "Bs=f"))
    parsed = raw.assemble()
    assert ("screen" in parsed.trace.meta.sources) == recorded
    assert spans(parsed, "screen") == [("", 0, 4000)] * recorded
    assert any(("Recorded for only 4 s" if recorded else "no battery history") in n for n in parsed.trace.meta.notes)


def test_isolated_processes_ended_threads_and_frames(tmp_path):
    raw = Raw(tmp_path)
    raw.add(99, "cpu", f"= {UID}", stat(5, 100, 1), stat(5, 60, 1), stat(6, 40, 1))
    raw.add(99, "frames", f"= {APP}", "** Graphics info for pid 5 [x] **", "Total frames rendered: 10")
    raw.add(100, "start")
    raw.add(101, "isolated", "7:webview/u0a7i1", "8:webview/u0a8i2")
    raw.add(102, "end")
    renderers = ["= 99001", *[stat(7, 9, 101)] * 2, "= 99002", *[stat(8, 500, 101)] * 2]
    raw.add(102, "cpu", f"= {UID}", stat(5, 150, 1), stat(5, 70, 1), *renderers)
    raw.add(102, "frames", f"= {APP}", "** Graphics info for pid 5 [x] **", "Total frames rendered: 130")
    trace = raw.assemble().trace
    assert sorted(trace.where(trace.is_kind("cpu")).ints("amount") // 10**7) == [9, 10, 40]
    assert totals(trace)["frames"]["amount"] == 120
    assert set(trace.actions.app) == {APP}


def test_a_capture_replaces_the_counters(tmp_path):
    raw = Raw(tmp_path)
    raw.network(99, 0)
    raw.add(100, "start")
    raw.add(110, "end")
    raw.network(110, 99_999)
    capture = struct.pack("<IHHIIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 101)
    phone, server = bytes([10, 215, 173, 1]), bytes([203, 0, 113, 9])
    for at, addresses, ports in ((103, phone + server, (40000, 443)), (104, server + phone, (443, 40000))):
        packet = struct.pack(">BBHIBBH", 0x45, 0, 128, 0, 64, 17, 0) + addresses + struct.pack(">4H", *ports, 108, 0)
        capture += struct.pack("<4I", int(raw.wall_at_boot + at), 0, 128, 128) + packet + bytes(100)
    (tmp_path / CAPTURE).write_bytes(capture)
    parsed = raw.assemble()
    assert spans(parsed, "net_recv") == [(APP, 4000, 4000)]
    assert totals(parsed.trace)["net_recv"] | {"seconds": 0} == {
        "count": 1,
        "amount": 100,
        "seconds": 0,
        "quality": "exact",
    }
    assert not parsed.trace.meta.notes


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (PERFETTO, b"\x0a\x02\x50\x01"),
        (CAPTURE, struct.pack("<IHH8I", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 101, 1, 0, 20, 20) + bytes(20)),
    ],
    ids=["perfetto", "capture"],
)
def test_a_source_that_memory_cannot_hold_is_not_left_out(tmp_path, monkeypatch, name, content):
    raw = Raw(tmp_path, perfetto_kinds=["cpu"])
    raw.add(100, "start")
    raw.add(110, "end")
    (tmp_path / name).write_bytes(content)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10))
    with pytest.raises(TooLarge, match=name):
        raw.assemble()


def test_what_frida_saw_is_not_counted_again(tmp_path, monkeypatch):
    raw = Raw(tmp_path)
    raw.network(99, 0)
    raw.add(100, "start")
    raw.add(110, "end")
    raw.network(110, 1052)
    raw.history(110, 90, (90, "Bp=n,+S"), (102.6, "+Ewl=0"), (104, "-Ewl=0"), (107, "+Ewl=0"), (108, "-Ewl=0"))
    hooked = trace_of(
        [
            {"t_ns": 2 * 10**9, "dur_ns": 10**9, "kind": "wakelock", "app": APP, "resource": "partial/lock"},
            {"t_ns": 3 * 10**9, "kind": "net_recv", "app": APP, "resource": "tcp/a", "amount": 1000},
        ]
    )
    hooked = hooked.with_meta(
        duration_ns=20 * 10**9,
        sources={k: hooked.meta.sources[k] for k in ("wakelock", "net_recv")},
        details={"pids": []},
    )
    monkeypatch.setattr("tracemix.recorder.phone.assemble._read_hooks", lambda _: [(hooked, 101 * 10**9)])
    parsed = raw.assemble()
    assert parsed.clock.boot_ns == 101 * 10**9
    # The second lock is one that Android held for the app, so only the history has it.
    assert spans(parsed, "wakelock") == [(APP, 2000, 3000), (APP, 6000, 7000)]
    assert spans(parsed, "screen") == [("", 0, 9000)]
    assert (totals(parsed.trace)["net_recv"]["amount"], parsed.trace.meta.sources["net_recv"].quality) == (
        1000,
        "exact",
    )


def test_fridas_bursts_are_weighted_by_the_cores_that_they_ran_on(tmp_path, monkeypatch):
    raw = Raw(tmp_path, perfetto_kinds=["cpu"], cores=[[0, 512, 1_000_000], [1, 1024, 2_000_000]])
    raw.add(perfetto.ZERO / 1e9, "start")
    raw.add(perfetto.ZERO / 1e9 + 0.1, "end")
    # Thread 11 runs from 10 to 14 ms and from 15 to 20 ms, at a quarter of the best speed and from 15 ms at half.
    scheduled = perfetto.phone()
    perfetto.event(scheduled, 0, 0, cpu_frequency={"state": 500_000, "cpu_id": 0})
    perfetto.event(scheduled, 15, 0, cpu_frequency={"state": 1_000_000, "cpu_id": 0})
    (tmp_path / PERFETTO).write_bytes(scheduled.SerializeToString())
    rows = [("cpu", 10, 2, 1800), ("file_write", 12, 1, 1800), ("cpu", 13, 3, 1800), ("cpu", 50, 1, 1800)]
    hooked = trace_of(
        [
            {"kind": kind, "t_ns": at * MS, "dur_ns": ms * MS, "amount": amount, "app": APP, "thread": "11"}
            for kind, at, ms, amount in rows
        ]
    ).with_meta(duration_ns=100 * MS, details={"pids": [10]})
    monkeypatch.setattr("tracemix.recorder.phone.assemble._read_hooks", lambda _: [(hooked, perfetto.ZERO)])
    trace = raw.assemble().trace
    assert trace.ints("amount").tolist() == [450, 1800, 675, 700]
    assert trace.meta.details["cpu_weighted"]


def test_a_process_that_frida_was_not_in_keeps_its_cpu(tmp_path, monkeypatch):
    raw = Raw(tmp_path)
    raw.add(99, "cpu", f"= {UID}", *[stat(5, 100, 1)] * 2)
    raw.add(100, "start")
    raw.add(101, "isolated", "57:webview/u0a7i1")
    raw.add(110, "end")
    raw.add(110, "cpu", f"= {UID}", *[stat(5, 210, 1)] * 2, "= 99001", *[stat(57, 300, 101)] * 2)
    hooked = trace_of([{"t_ns": 0, "dur_ns": 10**9, "kind": "cpu", "app": APP, "amount": 10**9}])
    hooked = hooked.with_meta(duration_ns=20 * 10**9, details={"pids": [5]})
    monkeypatch.setattr("tracemix.recorder.phone.assemble._read_hooks", lambda _: [(hooked, 100 * 10**9)])
    trace = raw.assemble().trace
    assert (totals(trace)["cpu"]["amount"], totals(trace)["cpu"]["quality"]) == (4 * 10**9, "sampled")
    assert "pids" not in trace.meta.details
