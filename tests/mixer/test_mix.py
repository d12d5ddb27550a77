import hashlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tracemix
from tests.mixer.apps import REPLY, REQUEST, row, viewer
from tests.traces.make import MS, S, trace_of
from tracemix.mixer import pour
from tracemix.traces.table import KINDS, Source, check_actions
from tracemix.traces.totals import totals

PROFILE = """
duration: 1h
seed: 7
screen_on: 25%
session: 100s
apps:
  - trace: viewer.parquet
    share: 40%
    visit: 30s
  - trace: chat.parquet
    share: 60%
    visit: 45s
    background: 12/h
"""


def mixed(text=PROFILE, **options):
    Path("p.yaml").write_text(text)
    return tracemix.mix("p.yaml", **options)


def seconds(actions, query):
    return actions.query(query).dur_ns.sum() / S


def background_starts(actions, app):
    own = actions[actions.app == app]
    visits = own[own.kind == "foreground"]
    shown = pd.IntervalIndex.from_arrays(visits.t_ns, visits.t_ns + visits.dur_ns, closed="left")
    starts = own[own.anchor != ""]
    return starts[shown.get_indexer(starts.t_ns) < 0]


def test_shares_visits_sessions_and_rates_are_as_asked(here):
    actions = mixed().actions
    assert seconds(actions, "kind == 'screen'") == 900
    assert len(actions.query("kind == 'screen'")) == 9
    visits = actions.query("kind == 'foreground'").groupby("app", observed=True).dur_ns
    assert (visits.sum() / S).to_dict() == pytest.approx({"viewer": 360, "chat": 540})
    assert (visits.mean() / S).to_dict() == pytest.approx({"viewer": 30, "chat": 45})
    assert len(background_starts(actions, "chat")) == 12
    assert len(background_starts(actions, "viewer")) == 0


def test_one_trace_at_its_own_length_comes_back_whole(here):
    cocktail = mixed("duration: 20s\napps: [trace: viewer.parquet]")
    columns = ["t_ns", "dur_ns", "kind", "amount", "offset"]
    work = cocktail.where(~cocktail.is_kind("screen", "foreground")).actions
    pd.testing.assert_frame_equal(work[columns], viewer().actions[columns])


def test_cuts_lose_and_add_no_work(here):
    cocktail = mixed("duration: 400s\nscreen_on: 50%\nsession: 3s\napps: [trace: viewer.parquet]")
    whole, found = totals(viewer()), totals(cocktail)
    assert found["location"]["seconds"] == pytest.approx(200)
    for kind in ("cpu", "file_write", "net_send", "net_recv"):
        assert found[kind]["amount"] == 10 * whole[kind]["amount"]


def test_the_default_background_rate_is_the_recorded_one(here):
    actions = mixed("duration: 6100s\nscreen_on: 0%\napps: [trace: sync.parquet]").actions
    assert (actions.kind == "alarm").sum() == 100
    assert np.median(np.diff(actions.query("kind == 'alarm'").t_ns)) == pytest.approx(60 * S)
    assert set(actions.query("anchor != ''").anchor) == {"alarm", "push", "idle"}


def test_long_playback_fills_a_cocktail_shorter_than_itself(here):
    rows = [row(t * 500 * MS, "file_read", 0, "data/song", 1000) for t in range(1200)]
    sources = dict.fromkeys(("file_read", "foreground"), Source("test"))
    tracemix.write_trace(trace_of(rows, sources=sources, duration_ns=600 * S), "song.parquet")
    cocktail = mixed("duration: 100s\nscreen_on: 0%\napps: [trace: song.parquet]")
    assert totals(cocktail)["file_read"]["count"] == pytest.approx(200, abs=1)


@settings(max_examples=25)
@given(st.integers(0, 99), st.integers(1, 400), st.integers(0, 100), st.integers(1, 99), st.integers(200, 9000))
def test_every_cocktail_is_well_formed(pantry, seed, duration, screen_on, share, visit_ms):
    apps = [
        {"trace": str(pantry / "viewer.parquet"), "share": f"{share}%", "visit": f"{visit_ms}ms"},
        {"trace": str(pantry / "chat.parquet"), "share": f"{100 - share}%", "background": "20/min"},
    ]
    cocktail = tracemix.mix({"duration": f"{duration}s", "seed": seed, "screen_on": f"{screen_on}%", "apps": apps})
    actions = cocktail.actions.assign(end=lambda rows: rows.t_ns + rows.dur_ns)
    check_actions(actions)
    assert actions.t_ns.is_monotonic_increasing
    assert (actions.end <= duration * S).all()
    assert list(actions.anchor != "") == list(~actions.sequence.duplicated())

    visits = actions.query("kind == 'foreground'")
    assert (visits.t_ns.to_numpy()[1:] >= visits.end.to_numpy()[:-1]).all()
    assert visits.dur_ns.sum() == actions.query("kind == 'screen'").dur_ns.sum() == duration * screen_on * S // 100
    assert seconds(actions, "kind == 'location'") == pytest.approx(seconds(visits, "app == 'viewer'"))

    fetches = set(actions.query(f"kind == 'net_send' and amount == {REQUEST}").resource)
    for _, own in actions[actions.resource.isin(fetches)].groupby("resource", observed=True):
        assert list(own.kind) == ["net_connect", "net_send", "net_recv", "net_recv", "net_close"]
        assert own.amount.iloc[2:4].sum() == REPLY
    for _, own in actions[actions.kind.str.startswith("file")].groupby("resource", observed=True):
        depth = ((own.kind == "file_open").astype(int) - (own.kind == "file_close")).cumsum()
        assert set(depth[own.kind == "file_write"]) <= {1}
        assert depth.iloc[-1] == 0


def test_a_day_needs_no_more_files_or_standing_connections_than_an_hour(here):
    actions = mixed(duration="24h").actions
    assert actions.query("kind == 'file_write'").resource.nunique() <= 3
    assert actions.query("kind == 'file_write'").offset.max() == viewer().actions.offset.max()
    net = actions[actions.kind.str.startswith("net")]
    connected, closed = (set(net[net.kind == kind].resource) for kind in ("net_connect", "net_close"))
    assert connected == closed
    assert 1 <= len(set(net.resource) - connected) <= 3


def test_a_file_without_opens_or_offsets_does_not_grow_with_the_copies(here):
    tracemix.write_trace(trace_of([row(t * S, "file_write", MS, "data/log", 10) for t in range(3)]), "log.parquet")
    writes = mixed("duration: 1min\napps: [trace: log.parquet]").actions.query("kind == 'file_write'")
    assert set(writes.offset) == {0, 10, 20}


def test_copies_have_their_own_threads_and_connections(here):
    actions = mixed("duration: 100s\napps: [trace: viewer.parquet]").actions.query("kind == 'net_send'")
    assert list(actions.groupby("thread", observed=True).size()) == [13] * 5
    assert actions.resource.is_unique
    assert actions.resource.astype(str).str.fullmatch(r"tcp/c\d+").all()


def test_the_seed_alone_decides_the_actions(here, monkeypatch):
    first = mixed().actions
    pd.testing.assert_frame_equal(mixed().actions, first)
    assert not mixed(seed=8).actions.t_ns.equals(first.t_ns)
    monkeypatch.setattr(pour, "BATCH_ROWS", 50)
    columns = ["t_ns", "kind", "amount", "dur_ns"]
    batched = mixed().actions[columns].sort_values(columns, ignore_index=True)
    pd.testing.assert_frame_equal(batched, first[columns].sort_values(columns, ignore_index=True))


def test_a_cocktail_can_be_mixed_again_from_itself_but_only_with_the_same_traces(here, cli):
    first = mixed(PROFILE.replace("viewer.parquet", str(here / "viewer.parquet")), output="a.parquet", duration="7min")
    stored = tracemix.read_trace("a.parquet").meta.details["profile"]
    assert stored["apps"][0]["trace"] == "viewer.parquet"
    assert stored["apps"][0]["sha256"] == hashlib.sha256(Path("viewer.parquet").read_bytes()).hexdigest()
    pd.testing.assert_frame_equal(tracemix.mix("a.parquet").actions, first.actions)
    tracemix.write_trace(viewer(30), "viewer.parquet")
    assert "apps[1].sha256" in cli("mix", "a.parquet", "-o", "b.parquet").err


def test_phases_inherit_and_override(here):
    actions = mixed("""
apps:
  - {trace: viewer.parquet, share: 50%, scale: {net: 2}}
  - {trace: chat.parquet, share: 50%, background: 30/h}
phases:
  - {name: commute, duration: 20min, screen_on: 60%, apps: [{name: viewer, share: 100%}]}
  - {name: office, duration: 1h, screen_on: 10%}
  - {name: night, duration: 2h, screen_on: 0%, apps: [{name: chat, background: 2/h}]}
""").actions
    actions["phase"] = np.searchsorted([1200 * S, 4800 * S], actions.t_ns, side="right")
    shown = actions.query("kind == 'foreground'").groupby(["phase", "app"], observed=True).dur_ns.sum() / S
    assert shown.to_dict() == {(0, "viewer"): 720, (1, "viewer"): 180, (1, "chat"): 180}
    assert list(background_starts(actions, "chat").groupby("phase").size()) == [10, 30, 4]
    assert set(actions.query("app == 'viewer' and kind == 'net_send'").amount) == {2 * REQUEST}


def test_cpu_time_is_brought_to_one_reference_speed(here):
    for name, speed in (("fast", 4e8), ("slow", 1e8)):
        tracemix.write_trace(viewer(cpu_speed={"hotspot/1": speed}), f"{name}.parquet")
    cocktail = mixed("duration: 80s\nseed: 1\napps: [trace: fast.parquet, trace: slow.parquet]")
    cpu = cocktail.actions.query("kind == 'cpu'").groupby("app", observed=True).amount.sum()
    assert cocktail.meta.cpu_speed == {"hotspot/1": 4e8}
    assert cpu["fast"] == 4 * cpu["slow"] == 2 * totals(viewer())["cpu"]["amount"]


def test_what_was_not_recorded_is_never_shown_as_zero(here):
    both = mixed().meta
    assert both.details["not_recorded"]["wakelock"] == ["viewer"]
    assert "1 of 2 traces" in both.sources["wakelock"].name
    assert totals(mixed("duration: 9s\napps: [trace: viewer.parquet]"))["wakelock"]["count"] is None


def test_samples_are_cut_in_proportion_and_are_never_anchors(here):
    rows = [row(t * 10 * S, "net_recv", 10 * S, "tcp/sampled", 10_520, offset=10) for t in range(6)]
    tracemix.write_trace(trace_of(rows, sources={"net_recv": Source("counters", "sampled", "ip")}), "s.parquet")
    cocktail = mixed("duration: 50s\nscreen_on: 50%\nsession: 4s\napps: [trace: s.parquet]")
    samples = cocktail.actions.query("kind == 'net_recv'")
    assert samples.amount.sum() == 25_000
    assert (set(samples.resource), set(samples.anchor)) == ({"tcp/sampled"}, {""})
    assert cocktail.meta.sources["net_recv"] == Source("counters", "sampled", "payload")


def test_the_command_prints_and_draws_asked_against_achieved(here, cli):
    Path("p.yaml").write_text(PROFILE)
    result = cli("mix", "p.yaml", "-o", "c.parquet", "--duration", "7min", "--plot", "c.png")
    (line,) = (line for line in result.out.splitlines() if "background" in line)
    assert line.split()[:4] == ["chat", "background", "12.00/h", "8.57/h"]
    assert "not met: that is 1.4 sequences" in line
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")
    assert len(pd.read_parquet("c.parquet")) == cli("mix", "c.parquet", "-o", "d.parquet", "--json").json["actions"]
    assert cli("mix", "p.yaml", "-o", "c.parquet").code == 2


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("60%", "50%", ["apps", "add up to 90%", "share"]),
        ("chat.parquet", "chta.parquet", ["apps[2].trace", "no file"]),
        ("chat.parquet", "empty.parquet", ["apps[2].trace", "empty"]),
        ("chat.parquet", "viewer.parquet", ["apps[2].background", "no background"]),
        ("chat.parquet", "sync.parquet", ["apps[2].share", "never in the foreground"]),
        ("duration: 1h", "duration: 60", ["duration", "no unit", "60s"]),
        ("duration: 1h", "", ["'duration' is missing"]),
        ("duration: 1h", "duration: 400d", ["duration", "year"]),
        ("duration: 1h", "duration: 360d", ["duration", "too large"]),
        ("12/h", "9000/s", ["apps[2].background", "too large"]),
        ("screen_on", "screen", ["unknown key 'screen'", "'screen_on'"]),
        ("seed: 7", "phases: [{duration: 2h}]", ["duration", "phases last 2h"]),
        ("seed: 7", "phases: [{duration: 1h, apps: [name: chta]}]", ["phases[1].apps[1].name", "'chat'"]),
    ],
)
def test_a_mistake_names_its_key_and_the_fix(here, cli, old, new, words):
    tracemix.write_trace(trace_of([]), "empty.parquet")
    Path("p.yaml").write_text(PROFILE.replace(old, new))
    result = cli("mix", "p.yaml", "-o", "c.parquet")
    assert result.code == 2
    assert all(word in result.err for word in ["p.yaml", *words]), result.err
    assert not Path("c.parquet").exists()


LABELS = {"file": ["data/a.db", "external/b", "data/sampled"], "net": ["tcp/a", "udp/b", "tcp/sampled", ""]}


@st.composite
def any_trace(draw):
    rows = []
    for kind in draw(st.lists(st.sampled_from(KINDS), min_size=1, max_size=25)):
        resource = draw(st.sampled_from(LABELS.get(kind.split("_")[0], ["", "partial/x"])))
        t, dur = draw(st.integers(0, 30)) ** 2 * 20 * MS, draw(st.sampled_from([0, MS, 3 * S]))
        rows.append(
            row(t, kind, dur, resource, draw(st.sampled_from([0, 99, 10**7])), thread=draw(st.sampled_from("ab")))
        )
    return trace_of(rows, duration_ns=18 * S)


@settings(max_examples=40)
@given(any_trace(), st.booleans(), st.sampled_from(["0%", "40%", "100%"]))
def test_any_trace_or_its_model_mixes_to_a_valid_trace(pantry, trace, learnt, screen_on):
    path = pantry.parent / "any.parquet"
    if learnt and not trace.is_kind("screen", "foreground").all():
        trace = tracemix.learn(trace)
    tracemix.write_trace(trace, path)
    cocktail = tracemix.mix(
        {"duration": "50s", "screen_on": screen_on, "session": "4s", "apps": [{"trace": str(path)}]}
    )
    actions = cocktail.actions
    check_actions(actions)
    assert actions.t_ns.is_monotonic_increasing
    assert (actions.t_ns + actions.dur_ns <= 50 * S).all()
    assert list(actions.anchor != "") == list(~actions.sequence.duplicated() & ~cocktail.is_sampled())


def test_apps_too_rare_for_the_duration_share_one_note_with_the_reason():
    rare = [{"trace": name, "background": "1/h"} for name in ("mail", "tracking")]
    notes = tracemix.mix({"duration": "10s", "screen_on": "0%", "apps": rare}).meta.notes
    (note,) = [note for note in notes if note.startswith("No actions")]
    assert "mail, tracking" in note
    assert "within this duration" in note


def test_python_gives_traces_paths_and_models_as_objects(tmp_path):
    small, large = (
        trace_of([{"t_ns": 0, "kind": "file_write", "amount": amount}], duration_ns=S) for amount in (1, 1000)
    )
    path = tracemix.write_trace(small, tmp_path / "small.parquet").path
    for first in (small, path):
        cocktail = tracemix.mix({"duration": "10s", "apps": [{"trace": first}, {"trace": large}]})
        assert tracemix.info(cocktail)["totals"]["file_write"]["amount"] == 5005
    drawn = tracemix.mix(tracemix.learn(tmp_path.glob("*.parquet")), duration="10s")
    assert drawn.is_kind("file_write").sum() == pytest.approx(10, abs=1)
    ready = tracemix.mix("light", duration="5s")
    assert tracemix.mix(ready).actions.equals(ready.actions)


def tracker(held_from_s=0):
    """In front for a minute of an hour, with a fix every 10 s."""
    rows = [row(0, "foreground", 60 * S), row(held_from_s * S, "location", (3600 - held_from_s) * S, "gps/me")]
    return trace_of(rows + [row(t * S, "cpu", MS, amount=MS) for t in range(0, 3600, 10)])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("minutes", "screen_on"), [(20, "0%"), (20, "30%"), (300, "30%")])
def test_a_state_that_was_always_held_is_always_held_once(seed, minutes, screen_on):
    phases = [{"duration": f"{minutes}min", "screen_on": screen_on, "apps": [{"trace": tracker()}]}]
    cocktail = tracemix.mix({"seed": seed, "phases": [*phases, {"duration": "1h", "screen_on": "0%"}]})
    assert totals(cocktail)["location"]["seconds"] == pytest.approx(minutes * 60)
    assert seconds(cocktail.actions, "kind == 'location'") == pytest.approx(minutes * 60)


def test_a_state_held_only_in_the_background_rests_during_visits():
    cocktail = tracemix.mix({"duration": "5h", "screen_on": "30%", "apps": [{"trace": tracker(held_from_s=60)}]})
    assert seconds(cocktail.actions, "kind == 'location'") == pytest.approx(0.7 * 5 * 3600)


def test_playback_in_the_background_ends_with_its_phase():
    rows = [row(t * 100 * MS, "net_recv", 0, "tcp/music", 1000) for t in range(6000)]
    music = trace_of([row(0, "foreground", 0), *rows])
    phases = [{"duration": "1min", "apps": [{"trace": music}]}, {"duration": "1h"}]
    received = tracemix.mix({"screen_on": "0%", "phases": phases}).actions.query("kind == 'net_recv'")
    assert (received.t_ns.max() / S, received.amount.sum()) == pytest.approx((60, 600_000), rel=0.01)
