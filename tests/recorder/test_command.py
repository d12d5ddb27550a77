"""`tracemix record -- COMMAND` as users run it, with its faults."""

import json
import os
import platform
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

import tracemix
from tracemix.recorder.agent.source import FOLDER
from tracemix.recorder.local import gate, record_program
from tracemix.recorder.local.family import was_born_at

ROOT = Path(__file__).parents[2]
RECORD = [sys.executable, "-m", "tracemix", "record"]


def test_streams_environment_and_exit_code_pass_through(tmp_path):
    script = 'cat; echo "[$LD_PRELOAD] $1"; echo oops >&2; exit 7'
    command = [*RECORD, "-o", tmp_path / "t", "--", "bash", "-c", script, "name", "--"]
    done = subprocess.run(command, input="in\n", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (7, "in\n[] --\n")
    assert done.stderr.startswith("oops\n")
    assert "Next: tracemix info" in done.stderr


def test_the_json_is_the_last_line_and_the_trace_has_no_names(cli, tmp_path):
    script = f"printf 12345 > {tmp_path}/secret.txt; printf unfinished"
    done = cli("record", "--json", "-o", tmp_path / "t", "--", "sh", "-c", script)
    assert done.out.startswith("unfinished\n")
    assert (done.code, done.json["exit_code"]) == (0, 0)
    trace = tracemix.read_trace(tmp_path / "t")
    assert done.json["actions"] == len(trace)
    assert "data/f1.txt" in trace.names("resource")
    assert "secret" not in f"{trace.actions.to_csv()} {trace.meta}"
    assert trace.actions.anchor[0] == "start"
    assert trace.meta.cpu_speed["hotspot/1"] > 0


def test_the_api_keeps_names_when_asked(tmp_path):
    trace = tracemix.record(["touch", tmp_path / "mine"], keep_names=True)
    assert f"data{tmp_path}/mine" in trace.names("resource")
    assert set(trace.actions.app) == {"touch"}


def test_a_programs_own_preloads_stay(capfd):
    record_program(["env", "env"], env={"LD_PRELOAD": "libm.so.6", "PATH": os.environ["PATH"]})
    assert "LD_PRELOAD=libm.so.6\n" in capfd.readouterr().out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--", "no-such-program"], "no program 'no-such-program'"),
        (["--"], "no command after --"),
        (["com.example", "--", "true"], "stands before --"),
        (["--frida", "--", "true"], "phones only"),
        (["--duration", "5", "--", "true"], "no unit"),
    ],
)
def test_mistakes(cli, tmp_path, words, message):
    done = cli("record", "-o", tmp_path / "t", *words)
    assert done.code == 2
    assert message in done.err
    assert not (tmp_path / "t").exists()


def test_nothing_runs_if_the_output_exists_or_frida_cannot_enter(cli, build, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t").touch()
    assert "already exists" in cli("record", "-o", "t", "--", "touch", "ran").err
    static = build("-static")
    Path("script").write_text(f"#!{static} files\n")
    Path("script").chmod(0o700)
    for command in ([static, "files"], ["./script"]):
        assert "statically linked" in cli("record", "-o", "u", "--", *command).err
    monkeypatch.setattr(gate.source, "native_script", lambda _: "rpc.exports.start = () => { throw Error('refused') }")
    done = cli("record", "-o", "u", "--", "touch", "ran")
    assert done.code == 2
    assert "Frida cannot enter touch: refused" in done.err
    assert sorted(os.listdir()) == ["script", "t"]


@pytest.mark.parametrize("send", [lambda pid: os.killpg(pid, signal.SIGINT), lambda pid: os.kill(pid, signal.SIGTERM)])
def test_an_interrupt_keeps_the_recording_and_leaves_nothing(tmp_path, send):
    script = "printf 123 > file; sleep 600 & echo $! $$; wait"
    command = [*RECORD, "--json", "-o", "t", "--", "sh", "-c", script]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
        pids = list(map(int, process.stdout.readline().split()))
        send(process.pid)
        result = json.loads(process.stdout.read().splitlines()[-1])
    assert process.returncode in (130, 143)
    assert result["interrupted"]
    assert result["totals"]["file_write"]["amount"] == 3
    assert not any(psutil.pid_exists(pid) and psutil.Process(pid).status() != "zombie" for pid in pids)
    assert sorted(os.listdir(tmp_path)) == ["file", "t"]


def test_an_orphan_between_exec_and_the_gate_is_known_by_its_birth():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        births = [gate.boot_ns() - 10**7 * step for step in range(100)]
        assert 1 <= sum(was_born_at(process.pid, birth) for birth in births) <= 4
    assert not any(was_born_at(process.pid, birth) for birth in births)


def test_a_duration_ends_the_program(cli, tmp_path):
    done = cli("record", "--duration", "1s", "-o", tmp_path / "t", "--", "sleep", "600")
    assert done.code == 0
    assert tracemix.read_trace(tmp_path / "t").meta.details["interrupted"]


def test_recording_from_another_thread(tmp_path):
    stop, results = threading.Event(), []
    command = ["sh", "-c", "echo > begun; exec sleep 600"]
    thread = threading.Thread(target=lambda: results.append(record_program(command, cwd=tmp_path, stop=stop)))
    thread.start()
    while thread.is_alive() and not (tmp_path / "begun").exists():
        time.sleep(0.01)
    stop.set()
    thread.join()
    assert results[0].exit_code == 128 + signal.SIGTERM


def test_the_gates_match_their_source(tmp_path, need):
    need("aarch64-linux-gnu-gcc" if platform.machine() == "x86_64" else "x86_64-linux-gnu-gcc")
    if "Debian 12" not in subprocess.check_output(["gcc", "--version"], text=True):
        pytest.skip("the committed gates are built with Debian's gcc 12")
    subprocess.run([ROOT / "scripts" / "build-gate", tmp_path], check=True)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {
        path.name: path.read_bytes() for path in FOLDER.glob("gate-*.so")
    }


INTERRUPTED_CALLER = """
import pkgutil, signal, subprocess, sys, psutil, tracemix
from unittest.mock import patch

def then_interrupt(*args, **options):
    result = step(*args, **options)
    if sys.argv[1] != "subprocess.Popen._execute_child" or args[1] == command:
        signal.raise_signal(signal.SIGINT)
    return result

step, command = pkgutil.resolve_name(sys.argv[1]), sys.argv[2:]
signal.signal(signal.SIGINT, signal.default_int_handler)
with subprocess.Popen(["cat"], stdin=subprocess.PIPE), patch(sys.argv[1], then_interrupt):
    try:
        tracemix.record(command, output="t")
    except KeyboardInterrupt:
        print(*(child.name() for child in psutil.Process().children() if child.status() != "zombie"))
"""


@pytest.mark.parametrize(
    ("step", "command", "has_finished"),
    [
        ("tracemix.recorder.local.gate.Gate.environment", ["sleep", "20"], False),
        ("subprocess.Popen._execute_child", ["sleep", "20"], False),
        ("tracemix.recorder.local.family.Family.samples", ["sh", "-c", "exit 7"], True),
        ("tracemix.recorder.local.gate.Gate.close", ["sh", "-c", "exit 7"], True),
    ],
)
def test_an_interrupt_at_the_start_or_end_spares_the_caller_and_its_children(tmp_path, step, command, has_finished):
    caller = [sys.executable, "-c", INTERRUPTED_CALLER, step, *command]
    done = subprocess.run(caller, cwd=tmp_path, stdout=subprocess.PIPE, text=True)
    assert (done.returncode, done.stdout) == (0, "cat\n")
    assert (tmp_path / "t").exists() == has_finished
    if has_finished:
        assert tracemix.read_trace(tmp_path / "t").meta.details["exit_code"] == 7
