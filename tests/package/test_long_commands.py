"""A second command, a kill and a full disk at seeded points of each long command."""

import json
import os
import random
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import tracemix
from tests.analysis.meters import Bench
from tests.experiments.support import on_computer, runs_of, switch
from tests.package import faults
from tests.phone.support import TCP, WORK
from tests.replayer.test_faults import Command
from tests.stress.support import exchange

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="signals, mounts and recording need Linux"),
    pytest.mark.usefixtures("no_drawing"),
]

# Each command, and the steps among which its fault falls. The demo's are those before its 20 s of replay.
COMMANDS = {
    "replay": ("replay workload.parquet --device local --cpu-speed 1e8", range(5, 8)),
    "stress": ("stress workload.parquet --config s.yaml --device local --cpu-speed 1e8", range(7, 10)),
    "experiment": ("experiment e.yaml", range(12, 34)),
    "demo": ("demo", range(1, 3)),
    "compare": ("compare workload.parquet workload.parquet", range(1, 3)),
    "energy": ("energy log.csv", range(1, 4)),
}
SEED = int(os.environ.get("TRACEMIX_TEST_SEED", "1"))


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    on_computer(tmp_path, WORK + TCP, variants=switch(), window="100ms")
    Path("s.yaml").write_text("duration: 100ms\nstart: 100\n")
    Bench(2).write("log.csv")


@pytest.fixture
def small_disk(tmp_path, need):
    """`disk` is a file system of 24 MB, which ends with the test."""
    (tmp_path / "mount").mkdir()
    script = "mount -t tmpfs -o size=24m disk mount && echo && exec cat"
    with subprocess.Popen([need("unshare"), "--mount", "sh", "-c", script], stdin=-1, stdout=-1) as holder:
        if not holder.stdout.readline():
            (pytest.fail if os.environ.get("CI") else pytest.skip)("a mount needs root")
        Path("disk").symlink_to(f"/proc/{holder.pid}/cwd/mount")
        yield


def begin(name, fault):
    line, steps = COMMANDS[name]
    words = [*line.split(), "-o", "disk/out"]
    return words, faults.start(Path.cwd(), words, fault, random.Random(f"{SEED} {name} {fault}").choice(steps))


def assert_recovers(name, words, cli):
    """Nothing runs on, each file is whole, and one more command gives the result without doing anything twice."""
    assert faults.left_running(Path.cwd()) == []
    for path in Path("disk/out").rglob("[!.]*"):
        if read := {".parquet": tracemix.read_trace, ".json": lambda path: json.loads(path.read_text())}.get(
            path.suffix
        ):
            read(path)
    assert not Path("disk/out/report.html").exists() or name == "experiment"
    if name == "demo":
        return
    finished = {path: path.read_bytes() for path in Path("disk/out").glob("state/done/[!.]*")}
    done = cli("collect", "disk/out") if name in ("replay", "stress") else cli(*words)
    assert (done.code, Path("disk/out/report.html").exists()) == (0, True), done.err
    if name == "experiment":
        assert list(runs_of(Path("disk/out"))["status"]) == ["ok"] * 4
        assert all(path.read_bytes() == content for path, content in finished.items())
        assert not Path("on").exists()
    elif name == "replay":
        assert tracemix.info("disk/out")["totals"]["net_recv"]["amount"] == 90_000
    elif name == "stress":
        assert tracemix.read_run("disk/out").summary["totals"]["ok"] == 10


@pytest.mark.parametrize("name", COMMANDS)
def test_a_second_command_and_then_a_kill(name, cli):
    words, first = begin(name, "pause")
    with first:
        assert first.stdout.readline() == "paused\n", first.stderr.read()
        if name not in ("compare", "energy"):
            for second in (words, ["energy", "log.csv", "-o", "disk/out"]):
                assert re.search("still writing|Another command", cli(*second, "--force").err)
        first.kill()
    assert_recovers(name, words, cli)


@pytest.mark.parametrize("name", ["replay", "stress", "experiment", "demo", "energy"])
def test_a_full_disk(name, cli, small_disk):
    words, command = begin(name, "fill")
    said = command.communicate()[1]
    assert command.returncode in (1, 2)
    assert "space" in said.splitlines()[-1]
    assert "Traceback" not in said
    assert ("tracemix collect disk/out" in said) == (name in ("replay", "stress"))
    Path("disk/filler").unlink()
    assert_recovers(name, words, cli)


def test_of_two_reports_at_once_one_stays_whole_and_a_failed_one_replaces_nothing(cli, monkeypatch):
    words, first = begin("energy", "pause")
    with first:
        assert first.stdout.readline() == "paused\n"
        assert cli(*words).code == 0
        files = {path: path.read_bytes() for path in Path("disk/out").iterdir() if path.is_file()}
        assert "already exists" in first.communicate("\n")[1]
    monkeypatch.setattr("tracemix.analysis.energy.report.write_page", lambda *_: os.close(-1))
    assert cli(*words, "--force").code == 2
    assert {path: path.read_bytes() for path in Path("disk/out").iterdir()} == files


def test_a_replay_that_is_killed_midway_is_collected_as_partial(tmp_path, cli):
    command = Command(tmp_path, 600)
    assert "still writing" in cli("collect", command.run).err
    os.killpg(command.process.pid, 9)
    command.process.communicate()
    (run,) = cli("collect", command.run, "--json").json["collected"]
    command.assert_nothing_left()
    assert (run["status"], run["totals"]["file_write"]["amount"]) == ("failed", 10)


def test_collecting_a_finished_stress_run_keeps_what_was_fetched_later(tmp_path, cli):
    run = tracemix.stress(
        exchange(), {"duration": "100ms", "start": 10}, tmp_path / "run", device="local", report=False
    )
    late = run.folder / "device-1/results/periods.jsonl"
    late.parent.mkdir(parents=True)
    late.write_text("{}")
    assert cli("collect", run.folder).code == 0
    assert late.read_text() == "{}"


def test_a_killed_recording_is_written_and_its_processes_are_ended():
    script = "printf 123 > file; sleep 600 & sleep 0.3; echo begun; wait"
    with faults.start(Path.cwd(), ["record", "-o", "t.parquet", "--", "sh", "-c", script], "pause", 0) as command:
        assert command.stdout.readline() == "begun\n"
        command.kill()
        assert faults.left_running(Path.cwd()) == []
        assert "t.parquet" in command.stderr.read()
    trace = tracemix.read_trace("t.parquet")
    assert tracemix.info(trace)["totals"]["file_write"]["amount"] == 3
    assert "killed" in trace.meta.notes[-1]
    assert "file" not in " ".join(trace.actions.resource.unique())


@pytest.mark.parametrize("fault", ["kill 9", "kill 15"])
def test_a_recording_survives_a_kill_between_the_programs_end_and_the_write(fault):
    words = ["record", "-o", "disk/t.parquet", "--", "sh", "-c", "printf 123 > file; exit 3"]
    with faults.start(Path.cwd(), words, fault, 3) as command:
        assert "What it had recorded is in disk/t.parquet" in command.stderr.read()
    assert faults.left_running(Path.cwd()) == []
    trace = tracemix.read_trace("disk/t.parquet")
    assert tracemix.info(trace)["totals"]["file_write"]["amount"] == 3
    assert (trace.meta.details["exit_code"], trace.meta.notes) == (3, [])


def test_a_killed_host_leaves_no_file_and_starts_again_on_its_port():
    before, port = {*Path().rglob("*"), Path("tmp")}, "0"
    for _ in range(2):
        with faults.start(Path.cwd(), ["host", "--listen", "127.0.0.1", "--port", port], "pause", 0) as host:
            port = re.match(r"Listening on 127.0.0.1:(\d+)", host.stderr.readline())[1]
            with socket.create_connection(("127.0.0.1", int(port))):
                host.kill()
                host.wait()
    assert (faults.left_running(Path.cwd()), set(Path().rglob("*"))) == ([], before)
