"""`compare` and the run's report."""

import json
import re

import pytest

import tracemix
from tests.analysis.samples import chat, chat_rows, run_of
from tests.traces.make import MS, S, trace_of
from tracemix.analysis.run_report import write_run_report
from tracemix.traces.file import write_trace
from tracemix.traces.table import Source, sources_for

NET = ("net_send", "net_recv")


def traffic(*times_s, amount=1000, source=Source("test"), **row):  # noqa: B008
    rows = [{"t_ns": int(t * S), "kind": "net_recv", "amount": amount, **row} for t in times_s]
    return trace_of(rows, sources=sources_for(NET, source))


def test_a_late_copy_differs_only_in_time():
    figures = tracemix.compare(chat(), chat(late_ns=20 * MS))
    written = figures["curves"]["file_write"]
    assert (written["total_error"], written["time_shift_s"], written["largest_gap_shifted"]) == (0, 0.02, 0)
    assert written["largest_gap"] > 0.1
    assert tracemix.compare(chat(), chat(late_ns=20 * MS), shift="5ms")["curves"]["file_write"]["largest_gap_shifted"]
    assert figures["states"]["screen"]["overlap"] == pytest.approx(19.98 / 20.02)


def test_lost_bytes_show_in_the_total_and_in_both_gaps():
    received = tracemix.compare(traffic(1, 2, 3, 4), traffic(1, 2, 3))["curves"]["net_recv"]
    assert (received["total_error"], received["largest_gap"], received["largest_gap_shifted"]) == (-0.25, 0.25, 0.25)


def test_bursts_and_radio_time_follow_the_stated_model():
    network = tracemix.compare(traffic(0, 0.5, 3, 30), traffic(0, 30), tail="5s")["network"]
    assert [(network[name]["a"], network[name]["b"]) for name in ("bursts", "radio_wakeups", "radio_on_s")] == [
        (3, 2),
        (2, 2),
        (13, 10),
    ]


def test_not_recorded_is_not_zero_and_zero_is_not_unrecorded():
    figures = tracemix.compare(chat(), traffic(1))["curves"]
    assert (figures["cpu"]["status"], figures["cpu"]["b"], figures["cpu"]["total_error"]) == (
        "not recorded",
        None,
        None,
    )
    assert (figures["net_send"]["b"], figures["net_send"]["total_error"]) == (0, -1)


def test_coarse_samples_are_not_measurable_and_are_judged_where_they_end():
    sampled = traffic(0, 5, dur_ns=5 * S, resource="tcp/sampled", source=Source("counters", "sampled"))
    figures = tracemix.compare(sampled, traffic(1, 9))
    assert figures["network"]["bursts"]["status"] == figures["network"]["radio_on_s"]["status"] == "not measurable"
    assert (figures["curves"]["net_recv"]["largest_gap"], figures["curves"]["net_recv"]["time_shift_s"]) == (0, None)
    assert tracemix.compare(sampled, traffic(1, 9), tail="60s")["network"]["radio_on_s"]["status"] == "compared"


def test_ip_bytes_are_not_compared_with_payload(tmp_path):
    packets = traffic(1, amount=1000 + 4 * 52, offset=4, source=Source("counters", bytes="ip"))
    path = write_trace(packets, tmp_path / "ip.parquet").path
    figures = tracemix.compare(path, traffic(1))
    assert figures["curves"]["net_recv"]["total_error"] == 0
    assert "estimate of the payload" in figures["notes"][0]
    assert tracemix.compare(path, path)["curves"]["net_recv"]["a"] == 1208


def test_a_run_is_judged_on_what_was_observed_and_never_matches_what_it_did_not_exercise(tmp_path):
    observed = trace_of([row | {"amount": row.get("amount", 0) * 2} for row in chat_rows()])
    run = run_of(tmp_path / "run", chat(), observed, not_exercised=["location"], failures={"count": 2})
    figures = write_run_report(run, chat())
    assert (figures["judged_on"], figures["curves"]["net_recv"]["total_error"]) == ("observed", 1)
    location = figures["states"]["location"]
    assert (location["status"], location["b"], location["overlap"]) == ("not exercised", None, None)
    page = (run.folder / "report.html").read_text()
    assert all(text in page for text in ("observed it from outside", "not exercised", "2 failed actions"))
    json.dumps(figures, allow_nan=False)


def test_cpu_time_on_cores_of_different_speed_is_pointed_out():
    slow, fast = (chat().with_meta(cpu_speed={"art/1": speed}) for speed in (1e8, 2e8))
    assert "2.00 times" in tracemix.compare(slow, fast)["notes"][0]


def test_two_runs_list_what_differs(tmp_path):
    one = run_of(tmp_path / "one", chat(), device={"model": "A", "api": 34}, phone={"readings": [{"plugged": False}]})
    two = run_of(
        tmp_path / "two", chat(), chat(), device={"model": "B", "api": 34}, phone={"readings": [{"plugged": True}]}
    )
    assert {entry["what"]: (entry["a"], entry["b"]) for entry in tracemix.compare(one, two)["differences"]} == {
        "device.model": ("A", "B"),
        "at_start.plugged": (False, True),
        "judged_on": ("replayed", "observed"),
    }


def test_a_run_of_other_work_is_pointed_out(tmp_path):
    trace, other = (write_trace(chat(seed=seed), tmp_path / f"{seed}.parquet") for seed in (1, 2))
    assert not tracemix.compare(trace, run_of(tmp_path / "same", chat(), workload=trace))["warnings"]
    run = run_of(tmp_path / "run", chat(), workload=other, settings={"scale": {"cpu": 0.5, "net": 1}})
    hashes, scale = tracemix.compare(trace, run)["warnings"]
    assert "another file" in hashes
    assert "--scale cpu=0.5," in scale


def test_the_command_writes_an_offline_page_and_figures_for_a_paper(cli, tmp_path):
    trace = write_trace(chat(), tmp_path / "chat.parquet")
    run = run_of(tmp_path / "run", chat(late_ns=MS), workload=trace)
    folder = tmp_path / "out"
    done = cli("compare", trace.path, run.folder, "-o", folder, "--labels", "<script>$\\x$", "B", "--json")
    assert done.json["curves"]["cpu"]["time_shift_s"] == 0.001
    page = (folder / "report.html").read_text()
    assert "<script" not in page
    assert [address[:14] for address in re.findall(r'(?:src|href)="([^"]*)', page)] == ["data:image/png"] * 2
    for name in ("cumulative", "timeline"):
        assert (folder / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert b"/Type3" not in (folder / f"{name}.pdf").read_bytes()
    assert "--force" in cli("compare", trace.path, run.folder, "-o", folder).err


def test_force_never_removes_an_input(cli, tmp_path):
    run = run_of(tmp_path / "run", chat())
    (run.folder / ".tracemix").touch()
    assert cli("compare", run.folder, run.folder, "-o", run.folder, "--force").code == 2
    assert len(run.replayed) == len(chat())


def test_a_stress_run_is_refused_by_name(cli, tmp_path):
    run = run_of(tmp_path / "run", chat(), kind="stress")
    assert "is a stress run" in cli("compare", run.folder, run.folder).err


def test_empty_traces_compare(tmp_path):
    figures = tracemix.compare(traffic(), trace_of([]), tmp_path / "out")
    assert (figures["curves"]["net_recv"]["a"], figures["curves"]["net_recv"]["b"]) == (0, None)


def test_what_the_remote_host_measured_is_no_condition(tmp_path):
    runs = [run_of(tmp_path / f"{cpu_s}", chat(), network={"host": {"cpu_s": cpu_s}}) for cpu_s in (1, 2)]
    assert tracemix.compare(*runs)["differences"] == []


def test_info_says_that_a_run_had_failures(cli, tmp_path):
    run = run_of(tmp_path / "run", chat(), status="failed", failures={"count": 6})
    assert "Warning: run had 6 failed actions" in cli("info", run.folder).out
