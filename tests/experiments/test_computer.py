"""Real experiments on this computer."""

import sys
from pathlib import Path

import pytest

import tracemix
from tests.experiments.support import on_computer, runs_of, switch
from tests.phone.support import MS, row
from tracemix.analysis.experiment import report
from tracemix.experiments import trial
from tracemix.experiments.journal import open_journal


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """Runs an experiment into `out`. Figures are slow to draw, so only the first test has them."""
    monkeypatch.setattr(report, "_findings", lambda *_: [])
    return lambda file, *more: cli("experiment", file, "-o", tmp_path / "out", *more)


def test_a_whole_experiment(cli, tmp_path):
    name = "=cmd|<script>é $(touch hacked)"
    variants = {"a": None, name: {**switch()["b"], "scale": "cpu=8"}}
    file = on_computer(tmp_path, variants=variants, pilot=2, idle=True, window="1s")
    done = cli("experiment", file, "-o", tmp_path / "out", "--json")
    assert done.code == 0, done.err
    assert done.err.index("Expected length") < done.err.index("could detect") < done.err.index("] round 1")
    runs = runs_of(tmp_path / "out")
    assert list(runs["phase"]) == ["pilot"] * 2 + ["measured"] * 6
    assert set(runs["variant"]) == {"a", f"'{name}", "idle"}
    assert runs["sequence_ms"].isna().equals(runs["variant"] == "idle")
    summaries = [tracemix.read_run(tmp_path / "out/runs" / key).summary for key in runs["run"]]
    assert {(each["cpu_speed"]["iterations_per_s"], each["settings"]["window_s"]) for each in summaries} == {(5e8, 1)}
    assert {each["settings"]["scale"]["cpu"] for each in summaries} == {1, 8}
    assert [each["measure"] for each in done.json["comparisons"]] == ["awake_s", "cpu_s", "sequence_ms"]
    page = Path(done.json["report"]).read_text()
    assert "<script>" not in page
    assert all(text in page for text in ("data:image/png", "Holm", "Hedges", "SHA-256", "Idle CPU time"))
    assert not {"on", "hacked"} & {path.name for path in tmp_path.iterdir()}
    assert str(tmp_path) not in page + (tmp_path / "out/results.json").read_text()


def test_ctrl_c_tears_down_and_the_same_command_goes_on(run, tmp_path):
    once = "test $(wc -l < set-up) != 2 || { kill -INT $PPID; sleep 60; }"
    variants = switch(setup=[switch()["b"]["setup"], once])
    assert run(on_computer(tmp_path, variants=variants)).code == 130
    assert not (tmp_path / "on").exists()
    before = runs_of(tmp_path / "out")
    assert "incomplete" in (tmp_path / "out/report.html").read_text()

    assert "with other seed" in run(on_computer(tmp_path, variants=variants, seed=5)).err
    file = on_computer(tmp_path, variants=variants, repetitions=3)
    with open_journal(tmp_path / "out", force=False):
        assert "Another command" in run(file, "--force").err
    done = run(file)
    assert (done.code, "repetitions were raised from 2" in done.out) == (0, True)
    after = runs_of(tmp_path / "out")
    assert (len(after), set(after["status"])) == (6, {"ok"})
    assert after[: len(before)].equals(before)
    assert run(file).code == 0
    assert len((tmp_path / "set-up").read_text().split()) == 4

    (tmp_path / "workload.parquet").unlink()
    file = on_computer(tmp_path, [row(0, "cpu", amount=MS)], variants=variants)
    assert "other content in its workloads" in run(file).err


def test_a_run_after_which_verify_fails_is_left_out_and_counted(run, tmp_path):
    verify = "test -e on && { test $TRACEMIX_RUN != measured-002-d1-w1-v2 || test ! -e out/runs/$TRACEMIX_RUN; }"
    result = run(on_computer(tmp_path, variants=switch(verify=verify), repetitions=3), "--json").json
    assert {(row["rounds"], row["failures"], row["baseline_failures"]) for row in result["comparisons"]} == {(2, 1, 0)}
    (failed,) = runs_of(tmp_path / "out").query("status == 'failed'").to_dict("records")
    assert "verify failed after the run" in failed["reason"]
    assert str(failed["cpu_s"]) == "nan"
    assert not (tmp_path / "on").exists()


def test_a_tear_down_that_does_nothing_does_not_get_a_compared_with_a(run, tmp_path):
    file = on_computer(tmp_path, variants=switch(teardown="true"))
    stopped = run(file)
    assert (stopped.code, "check same_variant" in stopped.err) == (2, True)
    waived = run(file, "--waive", "same-variant")
    assert "The check same_variant was waived" in waived.out
    assert "same_variant" in set(runs_of(tmp_path / "out")["waived"])
    assert ["same_variant"] in [tracemix.read_run(run.parent).summary["checks"] for run in tmp_path.rglob("run.json")]
    assert "Waived checks: same_variant" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        ({"setup": ["touch on", "echo no such kernel; exit 3"]}, "said 'no such kernel' (exit code 3)"),
        ({"setup": "touch on; sleep 60"}, "within the timeout"),
        ({"verify": {"computer": "echo 0", "expect": "1"}}, "expected '1'"),
        ({"teardown": ["false", "rm on"]}, "The tear-down of 'b' failed"),
    ],
)
def test_a_broken_variant_stops_the_warm_up_and_is_torn_down(run, tmp_path, broken, message):
    done = run(on_computer(tmp_path, variants=switch(**broken), warmup=1, timeout="1s"))
    assert (done.code, message in done.err) == (1, True), done.err
    assert not (tmp_path / "on").exists()


def test_an_overrun_has_no_figure_over_the_window(run, tmp_path):
    variants = {"a": None, "b": {"scale": "cpu=200"}}
    result = run(on_computer(tmp_path, variants=variants, window="250ms"), "--json").json
    awake, cpu, _ = result["comparisons"]
    assert (awake["overruns"], awake["saving"]) == (2, None)
    assert cpu["difference"] > 0


def test_an_outside_meter_gives_each_runs_joules_and_a_stale_log_is_never_used(run, tmp_path, monkeypatch):
    monkeypatch.setattr("tracemix.api.replay.PULSE_NS", 200 * MS)
    script = f"{sys.executable} {Path(__file__).with_name('fake_meter.py')}"
    stop = f"{script} out/runs/$TRACEMIX_RUN meter.csv $(test -e on && echo 0.9 || echo 1)"
    device = {"meter": {"start": "true", "stop": stop, "log": "meter.csv"}}
    file = on_computer(tmp_path, device=device, variants=switch(), warmup=1)
    (tmp_path / "meter.csv").write_text("mine")
    assert "exists before the meter was started" in run(file).err
    assert (tmp_path / "meter.csv").read_text() == "mine"
    (tmp_path / "meter.csv").unlink()
    assert run(file, "--pilot-only").code == 0
    joules = runs_of(tmp_path / "out").set_index("variant")["log_joules"].to_dict()
    assert joules == pytest.approx({"a": 1, "b": 0.9}, rel=0.005)
    assert len(list((tmp_path / "out/logs").iterdir())) == 2


def test_a_meter_that_writes_nothing_stops_the_warm_up(run, tmp_path, monkeypatch):
    monkeypatch.setattr(trial, "replay", lambda *args, **options: tracemix.replay(*args, **options | {"pulse": False}))
    done = run(on_computer(tmp_path, device={"meter": {"start": "true", "stop": "true"}}, warmup=1))
    assert (done.code, "gave no log_joules" in done.err) == (1, True), done.err
