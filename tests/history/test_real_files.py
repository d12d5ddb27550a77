"""The known answers for real phones' dumps."""

import re
import zipfile

import pytest

from tests.history.support import parse, rows, seconds
from tracemix.errors import UserError
from tracemix.recorder.formats.dumpsys.counters import network_counters, storage_counters
from tracemix.recorder.formats.dumpsys.lines import Lines
from tracemix.recorder.formats.dumpsys.location import read_location
from tracemix.traces.file import read_trace
from tracemix.traces.text import read_text
from tracemix.traces.totals import totals

A8 = (35297.258, (51.119, 6), 41.329, (12.553, 2))


@pytest.mark.parametrize(
    ("name", "span", "screen", "on_battery", "gps"),
    [
        ("a6_motorola.txt", 30308.033, (7846.897, 26), 4244.621, (0, 0)),
        ("a7_vivo.txt", 11477.387, (7086.874, 20), 7086.874, (47.167, 3)),
        ("a7_vivo.checkin.csv", 11483.406, (7092.893, 20), 7092.893, (47.167, 3)),
        ("a8_pixel.txt", *A8),
        ("a8_pixel.checkin.csv", *A8),
        ("a10_huawei_p20pro.txt", 207.369, (207.369, 1), 207.369, (0, 0)),
        ("a13_mtk_tablet.txt", 4253.549, (2482.673, 16), 2472.472, (0, 0)),
        ("a14_samsung.txt", 76976.576, (16698.372, 2), 6117.740, (32.329, 2)),
        ("a15_xiaomi_miro.txt", 3703.698, (2535.443, 18), 2522.999, (91.210, 8)),
    ],
)
def test_span_screen_and_gps(phone_data, name, span, screen, on_battery, gps):
    parsed = parse(phone_data / "batterystats" / name)
    assert parsed.trace.meta.duration_ns / 1e9 == span
    assert seconds(parsed, "screen") == screen
    assert parsed.figures["screen_on_battery_s"] == on_battery
    assert seconds(parsed, "location") == gps
    assert (parsed.unknown, parsed.cut_off) == (0, False)


@pytest.mark.parametrize("form", ["txt", "checkin.csv"])
def test_wake_locks_and_a_restart(phone_data, form):
    a8 = parse(phone_data / f"batterystats/a8_pixel.{form}")
    assert seconds(a8, "wakelock") == (1527.945, 282)
    assert a8.figures["gps_on_battery_s"] == 2.541
    assert a8.trace.meta.sources["wakelock"].quality == "sampled"
    assert "alarm" not in a8.trace.meta.sources
    a10 = parse(phone_data / f"batterystats/a10_pixel.{form}")
    assert a10.trace.meta.duration_ns == 11309_895 * 10**6
    assert (seconds(a10, "screen"), seconds(a10, "wakelock")) == ((163.616, 3), (173.673, 58))


@pytest.mark.parametrize("phone", ["a7_vivo", "a8_pixel", "a10_pixel", "a13_mtk_tablet"])
def test_the_two_forms_agree_row_by_row(phone_data, phone):
    both = [parse(phone_data / f"batterystats/{phone}.{form}").trace for form in ("txt", "checkin.csv")]
    end = min(trace.meta.duration_ns for trace in both)
    text, checkin = (
        trace.actions.query(f"t_ns + dur_ns < {end}")[["t_ns", "dur_ns", "kind", "app", "amount"]].values.tolist()
        for trace in both
    )
    assert text == checkin
    assert len(text) > 50


@pytest.mark.parametrize("phone", ["a7_vivo", "a8_pixel", "a10_pixel", "a13_mtk_tablet"])
def test_names_worked_out_from_the_text_are_the_installed_ones(phone_data, phone):
    text, checkin = (parse(phone_data / f"batterystats/{phone}.{form}").uids for form in ("txt", "checkin.csv"))
    apps = {name: uid for name, uid in text.items() if uid % 100_000 >= 10_000}
    assert len(apps) > 10
    assert apps == {name: checkin.get(name) for name in apps}


def test_full_history_gives_each_hold(phone_data):
    parsed = parse(phone_data / "batterystats/a11_pixel_history_fullwake.txt")
    assert len(rows(parsed, "wakelock")) == 238
    assert seconds(parsed, "wakelock", 1000) == (7.344, 61)
    of_system = parsed.trace.where((parsed.trace.actions.app == "uid:1000").to_numpy())
    assert totals(of_system)["wakelock"]["seconds"] == pytest.approx(6.374)
    assert parsed.trace.meta.sources["wakelock"].quality == "exact"
    assert len(rows(parsed, "alarm")) == 19


def test_top_apps_jobs_and_the_owner_of_gps(phone_data):
    parsed = parse(phone_data / "batterystats/a15_xiaomi_miro.txt")
    longest = rows(parsed, "foreground").groupby("app", observed=True).dur_ns.sum().idxmax()
    assert parsed.uids[longest] == 10314
    assert seconds(parsed, "foreground", 10314) == (1264.063, 4)
    assert seconds(parsed, "job", 10421) == (643.345, 9)
    assert rows(parsed, "location").app.iloc[0] == "uid:10280"


def test_wake_lock_log(phone_data):
    parsed = parse(phone_data / "dumpsys/power_a14_xiaomi_pad6.txt")
    assert (parsed.figures["acquired"], parsed.figures["released"]) == (1400, 1398)
    # Six of the 863 acquisitions are of a lock that is already open.
    assert seconds(parsed, "wakelock", 1041) == (270.607, 863 - 6)
    # This lock is older than the log, and only in the list of held locks.
    assert seconds(parsed, "wakelock", 10322) == (parsed.trace.meta.duration_ns / 1e9, 1)


def test_a_jump_of_the_wall_clock_is_not_time_held(phone_data):
    parsed = parse(phone_data / "dumpsys/power_a13_mtk_tablet.txt")
    assert 69 * 60 < parsed.trace.meta.duration_ns / 1e9 < 71 * 60
    assert seconds(parsed, "wakelock", 1000)[0] == pytest.approx(37120.216 - 35537.221, abs=0.01)


def test_acquisitions_whose_release_was_lost_are_not_held_for_days(phone_data):
    parsed = parse(phone_data / "dumpsys/power_a16_vivo.utf16.txt")
    assert parsed.figures == {"acquired": 2021, "released": 93, "logs": 2}
    assert 0 < rows(parsed, "wakelock").dur_ns.max() < 2e9
    assert "1928 wake locks" in parsed.trace.meta.notes[0]


def test_location_log_names_the_beneficiary(phone_data):
    parsed = parse(phone_data / "dumpsys/location_a12plus_oplus.utf16.txt")
    found = rows(parsed, "location")
    gps = found[found.resource.str.startswith("gps/")]
    assert gps[["app", "dur_ns"]].values.tolist() == [["uid:10138", 6248 * 10**6], ["uid:10158", 9443 * 10**6]]
    assert parsed.uids["com.google.android.apps.maps"] == 10158


@pytest.mark.parametrize("name", ["power_a7_vivo", "power_a10_pixel", "location_a8_pixel", "location_a10_pixel"])
def test_older_dumps_have_no_log(phone_data, name):
    with pytest.raises(UserError, match=r"holds no .* log.*batterystats"):
        parse(phone_data / f"dumpsys/{name}.txt")


@pytest.mark.parametrize("phone", ["a7_vivo", "a8_pixel", "a10_pixel", "a13_mtk_tablet"])
def test_active_location_requests(phone_data, phone):
    active = read_location(Lines.of(read_text(phone_data / f"dumpsys/location_{phone}.txt"))).active
    assert ("passive", (1000,)) in {(request.provider, request.beneficiaries) for request in active}


@pytest.mark.parametrize(("phone", "rx", "tx"), [("a8_pixel", 148892438, 35269584), ("a7_vivo", 185742758, 30660510)])
def test_qtaguid(phone_data, phone, rx, tx):
    counters = network_counters(read_text(phone_data / f"dumpsys/xt_qtaguid_stats_{phone}.txt")).values()
    assert (sum(c.rx_bytes for c in counters), sum(c.tx_bytes for c in counters)) == (rx, tx)


def test_netstats(phone_data):
    counters = network_counters(read_text(phone_data / "dumpsys/netstats_a14_xiaomi_pad6.txt"))
    assert len(counters) == 39
    assert counters[10307, ""][::2] == (1512943404, 97190792)
    # These list only the totals of interfaces, which are no app's.
    for phone in ("a7_vivo", "a8_pixel", "a13_mtk_tablet"):
        assert network_counters(read_text(phone_data / f"dumpsys/netstats_{phone}.txt")) == {}


def test_storaged(phone_data):
    counters = storage_counters(read_text(phone_data / "dumpsys/storaged_uid_io_a13_mtk_tablet.txt"))
    assert counters["com.android.launcher3", ""] == (131072 + 4096, 2428928 + 466944)


def test_no_tag_account_or_coordinate_reaches_a_trace(phone_data, cli, tmp_path):
    dumps = ["power_a13*", "power_a14*", "power_a16*", "location_a12*"]
    paths = [*phone_data.glob("batterystats/*"), *(next(phone_data.glob(f"dumpsys/{name}")) for name in dumps)]
    for path in paths:
        assert cli("import", path, "-o", tmp_path / "t.parquet", "--force").code == 0
        trace = read_trace(tmp_path / "t.parquet")
        assert all(re.fullmatch(r"|[a-z]+/[a-z]\d+", name) for name in trace.names("resource")), path
        assert all(re.fullmatch(r"|uid:\d+|[\w.]+(@\d+)?", name) for name in trace.names("app")), path
        assert not re.search(r"@|\*|\d\.\d{5}|Location\[", repr(trace.meta)), path


def test_a_zipped_bug_report_counts_its_history_once(phone_data, cli, tmp_path):
    def section(heading, name):
        return f"{heading}\n{read_text(phone_data / name)}\n--------- 0.1s was the duration of dumpsys\n"

    report = "=====\n== dumpstate: 2025-12-09 17:04:14\n=====\n" + "".join(
        [
            section("DUMP OF SERVICE CRITICAL power:", "dumpsys/power_a13_mtk_tablet.txt"),
            section("------ CHECKIN BATTERYSTATS (dumpsys -c) ------", "batterystats/a13_mtk_tablet.checkin.csv"),
            section("DUMP OF SERVICE batterystats:", "batterystats/a13_mtk_tablet.txt"),
        ]
    )
    with zipfile.ZipFile(tmp_path / "report.zip", "w") as archive:
        archive.writestr("version.txt", "2.0")
        archive.writestr("main_entry.txt", "bugreport-x.txt")
        archive.writestr("bugreport-x.txt", report)
    assert cli("import", tmp_path / "report.zip", "-o", tmp_path / "t.parquet").code == 0
    found = totals(read_trace(tmp_path / "t.parquet"))
    assert (found["screen"]["count"], found["screen"]["seconds"]) == (16, pytest.approx(2482.673))
    assert found["wakelock"]["count"] == 53
