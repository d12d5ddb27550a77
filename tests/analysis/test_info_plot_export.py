"""`info`, `plot` and `export`."""

import csv
import json
from collections import defaultdict
from itertools import pairwise

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tracemix
from tests.analysis.samples import chat, chat_rows
from tests.traces.make import S, trace_of
from tracemix.analysis.plots import overview
from tracemix.analysis.sides import Side
from tracemix.traces.events.detect import with_sequences
from tracemix.traces.file import write_trace
from tracemix.traces.table import KINDS

NAMES = st.sampled_from(
    ["", "chat", "=1+1", "-2", "@x", "'q", " =x", 'a,"b"', "a;=b;'c", 'a;"=b', "微信", "NA", "007", "a\nb"]
)
ROWS = st.lists(
    st.fixed_dictionaries(
        {
            "t_ns": st.integers(0, 10**6),
            "dur_ns": st.integers(0, 10**6),
            "kind": st.sampled_from(KINDS),
            "app": NAMES,
            "thread": NAMES,
            "amount": st.integers(0, 2**50),
        }
    ),
    max_size=12,
)


def test_info_gives_totals_and_keeps_not_recorded_apart(cli, tmp_path):
    rows = [{"t_ns": t * S, "dur_ns": 2 * S, "kind": "cpu", "amount": S, "app": "a\x1b[2J"} for t in (0, 1)]
    path = write_trace(trace_of(rows), tmp_path / "t.parquet").path
    info = cli("info", path, "--json").json
    assert info["duration_s"] == 3
    assert info["totals"]["cpu"] == {"count": 2, "amount": 2 * S, "seconds": 3, "quality": "exact"}
    assert info["totals"]["net_send"]["amount"] is None
    text = cli("info", path).out
    assert "Not recorded: file_open" in text
    assert "\x1b" not in text


def test_a_plot_says_why_each_anchor_was_chosen():
    rows = [{"t_ns": t * S, "kind": "cpu", "amount": 9, "anchor": a} for t, a in enumerate(["push", "alarm", "push"])]
    timeline, anchors, *_ = overview([Side("t", trace_of(rows))]).get_axes()
    assert [label.get_text() for label in anchors.get_yticklabels()] == ["alarm fired (1)", "data arrived unasked (2)"]
    assert [text.get_text() for text in timeline.texts] == ["not recorded"] * 4


@pytest.mark.parametrize(
    ("traces", "name", "start"),
    [
        ([trace_of([])], "x.png", b"\x89PNG"),
        ([trace_of([row for app in range(10) for row in chat_rows(app, app=f"$\\{app}微")])], "x.svg", b"<?xml"),
        ([chat(), chat(seed=2)], "x.PDF", b"%PDF"),
    ],
)
def test_plot_writes_the_format_that_is_named(tmp_path, traces, name, start):
    tracemix.plot(traces, tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize("command", ["plot", "export"])
def test_an_unknown_suffix_is_refused(cli, tmp_path, command):
    done = cli(command, write_trace(chat(), tmp_path / "t.parquet").path, "-o", tmp_path / "x.doc")
    assert (done.code, "End its name in" in done.err) == (2, True)


@given(rows=ROWS)
def test_csv_holds_no_formula_and_reads_back_unchanged(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("csv") / "t.csv"
    trace = with_sequences(trace_of(rows, duration_ns=5 * S, origin="a; b", cpu_speed={"art/1": 1.5}))
    tracemix.export(trace, path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.lstrip().startswith(tuple("=+-@"))]
    assert ";=" not in path.read_text(encoding="utf-8").replace('"', "")
    back = tracemix.import_files([path], keep_names=True)
    pd.testing.assert_frame_equal(back.actions.astype(object), trace.actions.astype(object))
    assert back.meta == trace.meta


@given(rows=ROWS)
def test_json_has_every_action_and_no_overlap_on_a_thread(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("json") / "t.json"
    tracemix.export(trace_of(rows), path)
    events = json.loads(path.read_text())["traceEvents"]
    ends = {event["id2"]["local"]: event["ts"] for event in events if event["ph"] == "e"}
    found, threads = [], defaultdict(list)
    for event in (event for event in events if event["ph"] in "Xb"):
        start = round(event["ts"] * 1000)
        end = start + round(event["dur"] * 1000) if event["ph"] == "X" else round(ends[event["id2"]["local"]] * 1000)
        found.append((start, end - start, event["name"], event["args"]["amount"]))
        if event["ph"] == "X":
            threads[event["tid"]].append((start, end))
    assert sorted(found) == sorted((row["t_ns"], row["dur_ns"], row["kind"], row["amount"]) for row in rows)
    assert all(one[1] <= two[0] for slices in threads.values() for one, two in pairwise(slices))
