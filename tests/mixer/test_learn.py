import numpy as np
import pandas as pd
import pytest

import tracemix
from tests.mixer.apps import REQUEST, chat, viewer
from tests.traces.make import S, trace_of
from tracemix.traces.totals import totals


@pytest.fixture
def model(here):
    return tracemix.learn([chat(seed) for seed in range(4)], "chat.model")


def background(hours, seed=0):
    return tracemix.mix({"duration": f"{hours}h", "seed": seed, "screen_on": "0%", "apps": [{"trace": "chat.model"}]})


def test_a_long_new_trace_has_the_rates_of_unseen_recordings(model):
    drawn, unseen = totals(background(10)), [totals(chat(seed)) for seed in range(10, 30)]
    for kind, figure in (("net_recv", "amount"), ("alarm", "count"), ("wakelock", "seconds")):
        recorded = np.mean([one[kind][figure] for one in unseen])
        assert drawn[kind][figure] / 60 == pytest.approx(recorded, rel=0.03), kind


def test_new_traces_are_new_and_seeded(model):
    first = background(1).actions
    pd.testing.assert_frame_equal(background(1).actions, first)
    assert not background(1, seed=1).actions.t_ns.equals(first.t_ns)
    sizes = set(first.query("kind == 'net_recv'").amount)
    assert len(sizes - set(model.actions.amount)) > 20
    assert set(first.query("kind == 'net_send'").amount) == {REQUEST}


def test_exchanges_stay_whole_and_the_push_connection_stands(model):
    actions = background(3).actions
    assert list(actions.anchor != "") == list(~actions.sequence.duplicated())
    net = actions[actions.kind.str.startswith("net")]
    shapes = net.groupby("resource", observed=True).kind.agg(lambda kinds: " ".join(kinds.astype(str).unique()))
    assert set(shapes) == {"net_connect net_send net_recv net_close", "net_recv"}
    assert (shapes == "net_recv").sum() <= 8


def test_a_state_held_throughout_is_not_cut_into_episodes(here):
    tracemix.learn([viewer(20), viewer(30)], "viewer.model")
    found = totals(tracemix.mix("viewer.model", duration="500s"))
    assert found["location"]["seconds"] == pytest.approx(500, abs=0.01)
    assert found["location"]["count"] == 1
    assert found["file_write"]["count"] == pytest.approx(500 * 33 / 50, rel=0.05)


def test_a_model_stands_in_a_profile_beside_a_trace(here, cli):
    assert cli("learn", "chat.parquet", "sync.parquet", "-o", "m.model", "--json").json["episodes"] > 30
    apps = [{"trace": "m.model", "share": "30%", "background": "50/h"}, {"trace": "viewer.parquet", "share": "70%"}]
    cocktail = tracemix.mix({"duration": "1h", "screen_on": "20%", "apps": apps})
    assert all(figure["met"] for figure in cocktail.meta.details["figures"])
    assert cocktail.actions.query("app == 'm' and kind == 'foreground'").dur_ns.sum() == 216 * S


@pytest.mark.parametrize(("change", "word"), [({"version": 99}, "Upgrade"), ({"episodes": {"state": [1]}}, "damaged")])
def test_a_newer_or_damaged_model_is_refused(model, change, word):
    tracemix.write_trace(model.with_meta(details={"model": model.meta.details["model"] | change}), "chat.model")
    with pytest.raises(tracemix.UserError, match=word):
        background(1)


def test_an_empty_trace_is_refused():
    with pytest.raises(tracemix.UserError, match="Trace 2 is empty"):
        tracemix.learn([viewer(), trace_of([])])


def test_a_model_is_not_misnamed_and_a_note_sends_no_control_code_to_the_terminal(cli, here):
    tracemix.write_trace(chat().with_meta(notes=["odd\x1b[2J"]), "noted.parquet")
    assert "misleading name" in cli("learn", "noted.parquet", "-o", "app.json").err
    assert "odd?[2J" in cli("learn", "noted.parquet", "-o", "app.model").out
    assert "odd?[2J" in cli("mix", "app.model", "--duration", "10s", "-o", "new.parquet").err
