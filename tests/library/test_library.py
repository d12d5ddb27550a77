import re
from pathlib import Path

import pytest

import tracemix
from tracemix.traces.labels import anonymise
from tracemix.traces.library import ADDED, FOLDER, bundled
from tracemix.traces.table import WORK_KINDS

ROOT = Path(__file__).parents[2]
every_trace = pytest.mark.parametrize("name", bundled())


def load(name):
    return tracemix.read_trace(bundled()[name])


def test_the_library_has_its_workloads_in_under_five_megabytes():
    assert {"browsing", "maps", "messaging", "mail", "streaming", "photos", "tracking"} <= set(bundled())
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 5_000_000


@every_trace
def test_a_trace_says_where_it_came_from_and_what_a_script_added(name):
    meta = load(name).meta
    assert meta.origin
    assert meta.cpu_speed
    assert "not a phone app" in meta.notes[0]
    assert (ROOT / meta.details["script"]).is_file()
    assert {kind for kind, source in meta.sources.items() if source != ADDED} == set(WORK_KINDS)


@every_trace
def test_a_trace_holds_no_real_names(name):
    trace = load(name)
    assert list(anonymise(trace).actions.resource) == list(trace.actions.resource)
    assert trace.names("thread").str.fullmatch(r"t\d+").all()
    assert not re.search(r"[ '\"]/\w|127\.0|localhost", repr(trace.meta))
    assert set(trace.meta.device) == {"system", "machine", "cores"}


@pytest.mark.parametrize(("name", "reason"), [("messaging", "push"), ("mail", "alarm"), ("tracking", "location")])
def test_each_waking_in_the_background_holds_one_wake_lock(name, reason):
    rows = load(name).actions
    locks = rows[rows.kind == "wakelock"].sequence
    assert locks.is_unique
    assert len(locks) >= 10
    assert set(rows[rows.anchor == reason].sequence) <= set(locks)
    assert (rows.anchor == reason).sum() >= len(locks) - 1


def test_the_command_lists_every_trace_and_profile(cli):
    listed, text = cli("library", "--json").json, cli("library").out
    assert [trace["name"] for trace in listed["traces"]] == list(bundled())
    assert [profile["name"] for profile in listed["profiles"]] == ["heavy", "light", "standby"]
    assert all(entry["description"] in text for entry in listed["traces"] + listed["profiles"])
    assert "not phone apps" in text
    tracking = next(trace for trace in listed["traces"] if trace["name"] == "tracking")
    assert (tracking["foreground_s"], tracking["background_s"]) == (0, 100)
    assert "location" in tracking["added_by_script"]


@pytest.mark.parametrize("name", bundled(".yaml"))
def test_a_ready_profile_mixes_from_the_library(name):
    cocktail = tracemix.mix(name, duration="20min")
    assert cocktail.meta.duration_ns == 1200 * 10**9
    assert cocktail.is_kind("wakelock").any()
    assert (cocktail.actions.anchor == "push").any()
