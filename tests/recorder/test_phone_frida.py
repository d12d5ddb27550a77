"""`record PACKAGE --frida` on the stand-in phone, with Frida's own route through adb."""

import json
import subprocess
import sys

import frida
import psutil
import pytest

from tracemix import read_trace

APP = "com.example.app"
# Frida remembers the adb server's port and its devices, so each command gets a process of its own.
RECORD = [sys.executable, "-m", "tracemix", "record", APP, "--frida", "--json"]
# In place of frida-server, a portal on the phone's own loopback serves the process that has joined it.
SERVER = """
import frida, sys
cluster, control = (frida.EndpointParameters(address="127.0.0.1", port=port) for port in (27052, 27042))
portal = frida.PortalService(cluster, control)
portal.start()
session = frida.attach(int(sys.argv[1]))
session.join_portal("127.0.0.1:27052")
print("ready", flush=True)
sys.stdin.read()
"""


def record(tmp_path, *options):
    done = subprocess.run([*RECORD, "-o", tmp_path / "t", *options], capture_output=True, text=True)
    return done.returncode, json.loads(done.stdout.splitlines()[-1])


@pytest.mark.parametrize(("debuggable", "remedy"), [(False, "Run frida-server"), (True, "Unpack frida-gadget")])
def test_without_a_server_the_error_says_what_to_install(standin, tmp_path, monkeypatch, debuggable, remedy):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    standin.add_package(APP, debuggable=debuggable)
    run_as = standin.path("/system/bin/run-as")
    run_as.write_text(f"#!/system/bin/sh\nexit {int(not debuggable)}\n")
    run_as.chmod(0o755)
    code, result = record(tmp_path, "--duration", "1s")
    assert code == 2
    assert remedy in result["remedy"], result
    assert frida.__version__ in result["remedy"]
    assert not (tmp_path / "t").exists()
    assert ("am clear-debug-app" in standin.calls) == debuggable


def test_an_apps_calls_reach_the_trace(standin, tmp_path):
    standin.add_package(APP)
    script = "exec 3>/data/data/com.example.app/notes; echo ready; while :; do read -t 0.2 x; print -nu3 12345; done"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    app = standin.start_app(APP, ["/system/bin/sh", "-c", script], **pipes)
    assert app.stdout.readline() == b"ready\n"
    (process,) = psutil.Process(app.pid).children()
    with standin.machine.network():
        server = subprocess.Popen([sys.executable, "-c", SERVER, str(process.pid)], **pipes)
    with server:
        assert server.stdout.readline() == b"ready\n"
        code, result = record(tmp_path, "--duration", "4s")
    assert code == 0, result
    trace = read_trace(tmp_path / "t")
    writes = trace.where(trace.is_kind("file_write") & ~trace.is_sampled())
    assert len(writes) > 3
    assert set(writes.ints("amount")) == {5}
    assert set(writes.actions.app) == {APP}
    assert any("Java bridge failed" in note for note in trace.meta.notes)
