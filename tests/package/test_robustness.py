"""A full disk, and two commands on one file: nothing finished is lost, and nothing half-written passes."""

import errno
import os
import subprocess
import sys

import psutil
import pytest

import tracemix
from tracemix.traces import outputs

PROFILE = "duration: 2s\napps:\n  - trace: a.parquet\n"
FILE_COMMANDS = {
    "import": ["import", "a.csv", "-o", "out.parquet"],
    "mix": ["mix", "p.yaml", "-o", "out.parquet"],
    "learn": ["learn", "a.parquet", "-o", "out.model"],
    "export": ["export", "a.parquet", "-o", "out.csv"],
}
each_file_command = pytest.mark.parametrize("words", FILE_COMMANDS.values(), ids=FILE_COMMANDS)


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("t_ns,kind,amount\n0,file_write,4096\n200000000,cpu,1000000\n")
    (tmp_path / "p.yaml").write_text(PROFILE)
    tracemix.import_files("a.csv", "a.parquet")


def before_each_sync(monkeypatch, action):
    """Acts at the last moment before a written file gets its name."""
    monkeypatch.setattr(outputs.os, "fsync", lambda _: action())


def fill_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@each_file_command
def test_the_later_of_two_commands_keeps_both_results(cli, tmp_path, monkeypatch, words):
    output = tmp_path / words[-1]
    before_each_sync(monkeypatch, lambda: output.write_text("the other command's"))
    done = cli(*words)
    assert done.code == 2
    assert output.read_text() == "the other command's"
    (own,) = tmp_path.glob(f"out-*{output.suffix}")
    assert own.name in done.err
    assert own.stat().st_size > 100


@each_file_command
def test_a_full_disk_keeps_the_earlier_output(cli, tmp_path, monkeypatch, words):
    (tmp_path / words[-1]).write_text("earlier")
    before = sorted(tmp_path.iterdir())
    before_each_sync(monkeypatch, fill_disk)
    done = cli(*words, "--force")
    assert done.code == 2
    assert words[-1] in done.err
    assert "No space left" in done.err
    assert (tmp_path / words[-1]).read_text() == "earlier"
    assert sorted(tmp_path.iterdir()) == before


@pytest.mark.skipif(sys.platform != "linux", reason="recording a command needs Linux")
def test_a_recording_outlives_a_full_disk(cli, tmp_path, monkeypatch):
    (spare := tmp_path / "spare").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(spare))
    (disk := tmp_path / "disk").mkdir()
    before_each_sync(monkeypatch, lambda: any(disk.iterdir()) and fill_disk())
    done = cli("record", "-o", "disk/r.parquet", "--", "sh", "-c", "echo 1234 > written")
    assert done.code != 0
    (kept,) = spare.glob("*.parquet")
    assert str(kept) in done.err
    assert tracemix.info(kept)["totals"]["file_write"]["amount"] == 5


@pytest.mark.parametrize(
    "words",
    [
        ["mix", "p.yaml", "-o", "a.parquet"],
        ["mix", "p.yaml", "-o", "p.yaml"],
        ["learn", "a.parquet", "-o", "a.parquet"],
        ["profile", "a.csv", "-o", "a.csv"],
        ["import", "a.csv", "-o", "trace.csv"],
    ],
)
def test_force_neither_replaces_an_input_nor_gives_a_trace_a_misleading_name(cli, tmp_path, words):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = cli(*words, "--force")
    assert done.code == 2
    assert "replace the input" in done.err or "misleading name" in done.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_recording_leaves_no_process_and_no_temporary_file(tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    command = [sys.executable, "-m", "tracemix", "record", "-o", tmp_path / "t.parquet", "--", "true"]
    subprocess.run(command, env={**os.environ, "TMPDIR": str(scratch)}, check=True)
    assert os.listdir(scratch) == []
    assert [p for p in psutil.process_iter(["cmdline"]) if str(scratch) in " ".join(p.info["cmdline"] or [])] == []
