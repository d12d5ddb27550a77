"""Shapes of Android's dumps that its source can print, and damaged files."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.history.support import parse, parse_all, parse_text, rows, spans
from tracemix.errors import UserError
from tracemix.recorder.formats.dumpsys import counters, sensors
from tracemix.recorder.formats.dumpsys.batterystats import parse_batterystats
from tracemix.recorder.formats.dumpsys.lines import Lines
from tracemix.recorder.formats.dumpsys.location import parse_location
from tracemix.recorder.formats.dumpsys.power import parse_power
from tracemix.recorder.formats.dumpsys.values import parse_uid, work_source

TEXT = """Battery History (1% used, 3KB used of 256KB, 4 strings using 100):
                    0 (9) RESET:TIME: 2024-03-01-10-00-00
                    0 (2) 100 status=discharging plug=none temp=25,5 +running +screen top=u0a7:"org.maps"
             +1s000ms (2) 100 brightness=bright +job=u10a7:"org.maps/.Sync +gps "x" 你好"
                 Details: cpu=1u+2s
                          /proc/stat=1 usr, 2 sys (12,5% of 1s)
             +3s000ms (2) 099 -screen -job=u10a7:"org.maps/.Sync +gps "x" 你好"
   +1d02h00m00s000ms (2) 050 +gps +state=10007:"gnss"
   +1d02h00m05s000ms (2) 050 -gps

Per-PID Stats:
"""
CHECKIN = """9,0,i,vers,36,214,A,B
9,hsp,0,10007,"a,b \\"c\\""
9,h,0:RESET:TIME:1700000000000
9,h,0,Bl=90,Bp=n,Mrc=0,5,+r,+w=0,+Ewl=0
9,h,100,+Ewl=u0a8:"in,""line"",+S "
9,h,0,XC,10007,5,6
9,h,50,-Ewl=0
9,h,50,-w,-Ewl=u0a8:"in,""line"",+S "
9,h,10,+Eal=0
9,h,5,-Eal=0
"""
DATED = """Battery History [Format: 2] (1% used, 3KB used of 4096KB, 4 strings using 100):
  12-31 23:59:58.000 TIME: 2025-12-31-23-59-58
  12-31 23:59:58.000 090 c0000000 status=discharging +running +screen +top=u0a369:"org.chat"
                 Stats: duration=100
                    (cpu) 1,2,3
  01-01 00:00:02.000 090 c0000000 -top=u0a369:"org.chat" procstate: u0a369: bg
  01-01 10:00:02.000 TIME: 2026-01-01-10-00-02
  01-01 10:00:03.000 090 c0000000 -screen -running
  01-01 12:00:03.000 TIME: 2026-01-01-12-00-03
  01-01 12:00:03.000 089 c0000000 +running +gps
  01-01 11:00:04.000 TIME: 2026-01-01-11-00-04
  01-01 11:00:06.000 089 c0000000 -gps
"""
POWER = """POWER MANAGER (dumpsys power)
Wake Locks: size=1
  PARTIAL_WAKE_LOCK              '*job*/org.chat/.Sync' ACQ=-1s0ms (uid=1000 pid=1 ws=WorkSource{10005})
Wake Lock Log
  02-28 23:59:59.000 - 10005 (org.chat) - ACQ sync (two) (partial)
  02-28 23:59:59.500 - --- - REL UNKNOWN
  03-01 00:00:01.000 - 10005 (org.chat) - REL sync (two)
  03-01 00:00:02.000 - 1000 (System) - ACQ *job*/o.c/.Sync (partial,system-wakelock)
  03-01 00:00:03.000 - 10006 - ACQ video (screen-bright,on-after-release)
  03-01 00:00:04.000 - 10006 - REL video
  -
  Events: 6, Time-Resets: 1
"""
LOCATION = """Location Manager State:
    gps provider:
      listeners:
        10009/org.run/AB {bg} Request[@+1s0ms HIGH_ACCURACY, WorkSource{10009 org.run}]
        10010/org.off/CD Request[@+1s0ms HIGH_ACCURACY] (inactive)
  Event Log:
    05-01 10:00:00.000: gps provider received location[1]
    05-01 10:00:02.000: network provider -registration 10011/org.old/EF
    05-01 10:00:03.000: fused provider +registration 10012/org.gms/1 -> Request[@+5s0ms, WorkSource{10013, 10014}]
    05-01 10:00:04.000: fused provider +registration 10012/org.gms/1 -> Request[@+9s0ms, WorkSource{10013}]
    05-01 10:00:06.000: fused provider -registration 10012/org.gms/1
"""


@pytest.mark.parametrize(("text", "uid"), [("1000", 1000), ("u11s1002", 1101002), ("u11a82", 1110082), ("u0i3", 99003)])
def test_uids(text, uid):
    assert parse_uid(text) == uid


def test_work_sources():
    assert work_source("ws=WorkSource{10005 org.a2, 10006 org.b})") == (10005, 10006)
    assert work_source("WorkSource{ chains=WorkChain{(10007), (1000, JobScheduler)}}") == (10007,)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r\r\n"])
def test_text_with_days_odd_tags_and_any_line_ending(tmp_path, ending):
    parsed = parse_text(tmp_path, TEXT.replace("\n", ending))
    assert spans(parsed, "job") == [("uid:1010007", 1000, 3000)]
    assert spans(parsed, "location") == [("uid:10007", 93_600_000, 93_605_000)]
    assert rows(parsed, "screen").amount.tolist() == [round((25 + 2 * 229) / 3)]
    assert parsed.uids == {"android": 1000, "org.maps": 10007, "org.maps@10": 1010007}
    assert parsed.unknown == 0


def test_checkin_with_tags_in_the_line(tmp_path):
    parsed = parse_text(tmp_path, CHECKIN)
    assert spans(parsed, "wakelock") == [("uid:10007", 0, 150), ("uid:10008", 100, 200)]
    assert rows(parsed, "wakelock").resource.tolist() == ['partial/a,b "c"', 'partial/in,"line",+S ']
    assert (spans(parsed, "alarm"), spans(parsed, "screen")) == ([("uid:10007", 210, 215)], [])
    assert parsed.clock.utc_ns == 1700000000000 * 10**6


@pytest.mark.parametrize("options", [{"delimiter": ";"}, {"delimiter": "\t"}, {"quoting": csv.QUOTE_ALL}, {}])
def test_checkin_saved_by_a_spreadsheet(tmp_path, options):
    text = '9,0,i,vers,36,214,A,B\n9,hsp,0,10007,"org.maps"\n9,h,0:RESET:TIME:5\n9,h,0,+S,+Etp=0\n9,h,70\n9,h,5,-S\n'
    saved = io.StringIO()
    csv.writer(saved, **options).writerows(row + [""] * (9 - len(row)) for row in csv.reader(text.splitlines()))
    parsed = parse_text(tmp_path, saved.getvalue())
    assert (spans(parsed, "foreground"), parsed.unknown) == ([("org.maps", 0, 75)], 0)


def test_an_app_that_was_installed_again_keeps_its_name(tmp_path):
    pool = '9,hsp,0,10007,"org.maps"\n9,hsp,1,10009,"org.maps"\n9,hsp,2,10007,"j"\n'
    parsed = parse_text(tmp_path, pool + "9,h,0,+Etp=0\n9,h,1,+Ejb=2\n9,h,5,-Etp=0\n9,h,5,+Etp=1\n")
    assert set(parsed.trace.actions.app) == {"org.maps"}


def test_dates_across_new_year_sleep_and_jumps_both_ways(tmp_path):
    parsed = parse_text(tmp_path, DATED)
    assert spans(parsed, "foreground") == [("org.chat", 0, 4000)]
    assert spans(parsed, "screen") == [("", 0, 5000)]
    assert spans(parsed, "location") == [("", 7_205_000, 7_207_000)]
    assert "jumped 2 time" in parsed.trace.meta.notes[0]
    assert parsed.unknown == 0


def test_a_restart_ends_what_was_held(tmp_path):
    lines = ["0,+g,+S,+Ejb=0", "1000:SHUTDOWN", "1:START", "5000,+r", "100000,+S", "10,-S"]
    parsed = parse_text(tmp_path, '9,hsp,0,10007,"j"\n' + "".join(f"9,h,{line}\n" for line in lines))
    assert [spans(parsed, kind)[0][2] for kind in ("location", "job", "screen")] == [1000] * 3
    assert len(spans(parsed, "screen")) == 2


def test_the_first_holder_is_not_charged_for_the_screen_or_for_others(tmp_path):
    lines = ["0,+w=0", "5,-w", "5,+w=0", "5,+S", "9000,-S,-w", "5,+w=0", "70,-w=1"]
    parsed = parse_text(tmp_path, '9,hsp,0,10007,"a"\n9,hsp,1,10008,"b"\n' + "".join(f"9,h,{x}\n" for x in lines))
    assert [app for app, _, _ in spans(parsed, "wakelock")] == ["uid:10007", "", ""]


def test_after_an_overflow_nothing_is_exact(tmp_path):
    meta = parse_text(tmp_path, CHECKIN + "9,h,5:*OVERFLOW*\n9,h,9000,Bl=80\n").trace.meta
    assert {source.quality for source in meta.sources.values()} == {"sampled"}
    assert "overflowed" in meta.notes[0]


def test_unknown_lines_are_counted_and_a_cut_line_is_dropped(tmp_path):
    text = TEXT.replace("             +3s", "  what is this\n             +3s")
    parsed = parse_text(tmp_path, text[: text.index("050 -gps") + 7])
    assert (parsed.unknown, parsed.first_unknown, parsed.cut_off) == (1, 7, True)
    assert parsed.trace.meta.duration_ns == 93_600 * 10**9
    assert parse_text(tmp_path, TEXT[: TEXT.index("   +1d")]).cut_off
    assert not parse_text(tmp_path, TEXT[: TEXT.index("Per-PID")]).cut_off


def test_statistics_without_history_say_how_to_get_it(tmp_path):
    with pytest.raises(UserError, match="batterystats -c"):
        parse_text(tmp_path, "9,0,i,vers,36,214,A,B\n9,0,i,uid,1000,android\n")


def test_wake_lock_log(tmp_path):
    parsed = parse_text(tmp_path, POWER)
    assert spans(parsed, "wakelock") == [("uid:10005", 0, 2000), ("uid:1000", 3000, 5000), ("uid:10006", 4000, 5000)]
    assert rows(parsed, "wakelock").resource.tolist()[::2] == ["partial/sync (two)", "bright/video"]
    assert not parsed.cut_off
    assert parse_text(tmp_path, POWER[: POWER.index("  -\n")]).cut_off


def test_location_requests_older_than_the_log_shared_or_replaced(tmp_path):
    assert sorted(spans(parse_text(tmp_path, LOCATION), "location")) == [
        ("uid:10009", 0, 6000),
        ("uid:10011", 0, 2000),
        ("uid:10013", 3000, 4000),
        ("uid:10013", 4000, 6000),
        ("uid:10014", 3000, 4000),
    ]


def test_a_report_without_history_gives_its_logs(tmp_path):
    path = tmp_path / "report.txt"
    path.write_text(f"DUMP OF SERVICE power:\n{POWER}DUMP OF SERVICE location:\n{LOCATION}")
    assert [parsed.format for parsed in parse_all(path)] == ["dumpsys power", "dumpsys location"]
    path.write_text("== dumpstate: 2024\nDUMP OF SERVICE wifi:\nnothing\n")
    with pytest.raises(UserError, match="holds no battery history"):
        parse(path)


def test_network_buckets_leave_out_tags():
    series = "  ident=[{{type=1}}] uid=10007 set=DEFAULT tag={}\n    st=7200 rb=10 rp=1 tb=20 tp=2 op=0\n"
    assert list(counters.network_counters(series.format("0x0") + series.format("0x7")).values()) == [(10, 1, 20, 2)]


def test_storaged_records_tasks_and_isolated_uids():
    records = counters.storage_counters("100,200\norg.a 1 2 3 4 5 6 7 8\n,300\norg.a 0 9 0 0 0 0 0 0\n")
    assert records == {("org.a", "200"): (16, 20), ("org.a", "300"): (0, 9)}
    task = counters.parse_task("77 (a) (b c) S 1 1 0 0 -1 4 9 0 0 0 12 3 0 0 20 0 5 0 900 1 2")
    assert task == (77, "a) (b c", 150_000_000, 9_000_000_000)
    assert counters.isolated_owners("#3: 91:w:s0/u0a189i12 \n 92:z/u10a5i-9000") == {99012: 10189, 1090000: 1010005}


def test_sensors_and_scans():
    dump = sensors.read_sensors(
        "0x0000000b) Acc | Maker | ver: 1 | type: android.sensor.accelerometer(1) | perm: n/a\n"
        "\t org.a.B | WakeLockRefCount 0 | uid 10007 | cache size 0\n\t Acc 0x0000000b | status: active | pending 0\n"
        "10:00:09 - 0x0000000b pid=  5 uid=10007 samplingPeriod=   N/A  us result=OK\n"
        "10:00:02 + 0x0000000c pid=  5 uid=10007 samplingPeriod=   100us result=PERMISSION_DENIED\n"
        "10:00:01 + 0x0000000b pid=  5 uid=10007 package=org.a.B samplingPeriod=20000us batchingPeriod=0us\n"
    )
    assert (dump.types, dump.active) == ({"0x0000000b": "accelerometer"}, {(10007, "0x0000000b")})
    assert [(entry.sign, entry.period_ns) for entry in dump.log] == [("+", 20_000_000), ("-", 0)]
    scans = sensors.read_scans(
        "  org.shared:10127 (Registered)\n  LE scans (started/stopped) : 2 / 1\n  Last 1 scans :\n"
        "    2021/01/01 00:00:04 - 6016ms Filter 0 results\n      Scan Config: [ ScanMode=BALANCED ]\n"
        "  Ongoing scans :\n    01-01 00:00:10 - 500ms 0 results\n"
    )
    assert scans == [("10127", 4000, 6016, "balanced", False), ("10127", 10_000, 500, "ble", True)]


PARSERS = [
    (TEXT, lambda lines: parse_batterystats(lines, checkin=False)),
    (DATED, lambda lines: parse_batterystats(lines, checkin=False)),
    (CHECKIN, lambda lines: parse_batterystats(lines, checkin=True)),
    (POWER, parse_power),
    (LOCATION, parse_location),
]
PIECES = st.sampled_from(["", "\n", '"', "-", "+", "=", ",", " ", "9", "0", "9" * 14, "START", "u0a", "²", "٣", "\0"])


@settings(max_examples=300)
@given(st.sampled_from(PARSERS), st.lists(st.tuples(st.integers(0, 900), st.integers(0, 30), PIECES), max_size=6))
def test_a_damaged_dump_gives_a_sound_trace_or_a_message(sample, edits):
    text, parser = sample
    for at, length, piece in edits:
        text = text[:at] + piece + text[at + length :]
    try:
        trace = parser(Lines(text.splitlines(keepends=True))).trace
    except UserError:
        return
    assert (trace.ints("t_ns") + trace.ints("dur_ns") <= trace.meta.duration_ns).all()
    assert set(trace.actions.kind) <= set(trace.meta.sources)
