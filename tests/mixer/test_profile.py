import zipfile

import pytest

import tracemix
from tests.mixer.apps import row
from tests.traces.make import S, trace_of
from tracemix.mixer.usage import OTHERS

# Span and screen-on time in seconds, computed apart from tracemix's parser.
HISTORIES = {
    "a6_motorola.txt": (30308.033, 7846.897),
    "a7_vivo.txt": (11477.387, 7086.874),
    "a7_vivo.checkin.csv": None,
    "a8_pixel.txt": (35297.258, 51.119),
    "a8_pixel.checkin.csv": (35297.258, 51.119),
    "a10_huawei_p20pro.txt": (207.369, 207.369),
    "a10_pixel.txt": (11309.895, 163.616),
    "a10_pixel.checkin.csv": (11309.895, 163.616),
    "a11_pixel_history_fullwake.txt": None,
    "a13_mtk_tablet.txt": (4253.549, 2482.673),
    "a13_mtk_tablet.checkin.csv": None,
    "a14_samsung.txt": (76976.576, 16698.372),
    "a15_xiaomi_miro.txt": (3703.698, 2535.443),
}

pytestmark = pytest.mark.usefixtures("small_library")


def shares(trace):
    """The screen's share of the time, and each app's of the screen's, by plain loops."""
    screens = list(trace.actions.query("kind == 'screen'").itertuples())
    on_ns = sum(screen.dur_ns for screen in screens)
    apps = {}
    for top in trace.actions.query("kind == 'foreground'").itertuples():
        for screen in screens:
            overlap = min(top.t_ns + top.dur_ns, screen.t_ns + screen.dur_ns) - max(top.t_ns, screen.t_ns)
            apps[top.app] = apps.get(top.app, 0) + max(overlap, 0) / on_ns
    return on_ns / trace.meta.duration_ns, apps


@pytest.mark.parametrize("name", HISTORIES)
def test_mixing_the_profile_of_a_real_history_gives_back_its_shares(name, phone_data, tmp_path):
    history = tracemix.import_files(phone_data / "batterystats" / name)
    tracemix.profile(history, tmp_path / "p.yaml")
    screen, apps = shares(tracemix.mix(tmp_path / "p.yaml"))
    real_screen, real_apps = shares(history)
    assert screen == pytest.approx(real_screen, abs=0.001)
    if HISTORIES[name]:
        assert screen == pytest.approx(HISTORIES[name][1] / HISTORIES[name][0], abs=0.001)
    for app in (set(apps) | set(real_apps)) - {OTHERS, ""}:
        assert apps.get(app, 0) == pytest.approx(real_apps.get(app, 0), abs=0.006), app


def test_an_app_on_top_counts_only_while_the_screen_is_on(tmp_path, cli):
    rows = [row(0, "foreground", 1800 * S, app="org.chat"), row(1800 * S, "foreground", 1700 * S, app="org.maps")]
    rows += [row(t * S, "screen", 300 * S, amount=90, app="") for t in (0, 2000, 3300)]
    rows += [row(t * S, "alarm", app="org.chat") for t in (100, 1000, 2100, 2500)]
    tracemix.write_trace(trace_of(rows), tmp_path / "history.parquet")
    result = cli("profile", tmp_path / "history.parquet", "-o", tmp_path / "p.yaml", "--json")
    assert result.json["profile"] == {
        "duration": "1h",
        "seed": 1,
        "screen_on": "25%",
        "session": "5min",
        "brightness": 90,
        "no_app": "11.11%",
        "apps": [
            {"name": "org.maps", "trace": "maps", "share": "55.56%", "visit": "4min10s", "background": "0/h"},
            {"name": "org.chat", "trace": "messaging", "share": "33.33%", "visit": "5min", "background": "3/h"},
        ],
    }
    assert "STAND-IN" in (tmp_path / "p.yaml").read_text()


def test_a_bug_report_gives_the_profile_of_its_history(phone_data, tmp_path):
    dump = phone_data / "batterystats/a8_pixel.txt"
    with zipfile.ZipFile(tmp_path / "bugreport.zip", "w") as report:
        report.writestr("bugreport.txt", b"== dumpstate: 2018\nDUMP OF SERVICE batterystats:\n" + dump.read_bytes())
    assert tracemix.profile(tmp_path / "bugreport.zip")["profile"] == tracemix.profile(dump)["profile"]


def test_an_attached_phone_gives_the_profile_of_its_history(standin, phone_data, monkeypatch):
    dump = phone_data / "batterystats/a8_pixel.checkin.csv"

    def dumpsys(call):
        assert call.args[-2:] == ["batterystats", "-c"]
        call.stdout.write(dump.read_bytes())

    monkeypatch.setattr("tests.standin.commands.dumpsys.main", dumpsys)
    assert tracemix.profile()["profile"] == tracemix.profile(dump)["profile"]


def test_a_file_without_the_screen_is_refused(here, cli):
    result = cli("profile", "viewer.parquet", "-o", "p.yaml")
    assert result.code == 2
    assert "dumpsys batterystats" in result.err


@pytest.mark.parametrize("name", ["standby", "light", "heavy"])
def test_the_ready_profiles_are_met(name):
    figures = tracemix.mix(name).meta.details["figures"]
    assert len(figures) >= 6
    assert [figure for figure in figures if not figure["met"]] == []
