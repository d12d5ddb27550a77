"""The host as a child process and as a command."""

import os
import re
import signal
import socket
import subprocess
import sys

import psutil
import pytest

from tests.remote_host.support import script_of
from tracemix.errors import UserError
from tracemix.remote_host.client import standalone_client
from tracemix.remote_host.process import HostProcess


def test_the_child_listens_only_where_it_was_told_and_ends_with_the_block():
    with HostProcess("127.0.0.1") as host:
        client, child = host.client(), psutil.Process(host.pid)
        assert {tuple(link.laddr) for link in child.net_connections()} == {("127.0.0.1", client.port)}
        assert client.secret not in str(child.cmdline()) + str(child.environ())
        assert client.report(client.upload(script_of()))["started"] is False
    assert not child.is_running()


def test_the_child_ends_when_its_parent_is_killed():
    code = "from tracemix.remote_host.process import *; h = HostProcess('127.0.0.1'); h.client(); print(); input()"
    with subprocess.Popen([sys.executable, "-uc", code], stdin=-1, stdout=-1, stderr=-1) as parent:
        parent.stdout.readline()
        assert len(psutil.Process(parent.pid).children()) == 1
        parent.kill()
        # The child shares this pipe, so it ends only when both are gone.
        assert parent.communicate(timeout=20)[1] == b""


def test_a_detached_host_stays_until_its_run_is_forgotten():
    with HostProcess("127.0.0.1", detached=True) as host:
        client = host.client()
        run = client.upload(script_of())
    assert client.report(run)["ended"] is False
    client.forget(run)
    assert psutil.Process(host.pid).wait(20) == 0


def test_a_port_in_use_is_named():
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        HostProcess("127.0.0.1", port=taken.getsockname()[1]) as host,
        pytest.raises(UserError, match="cannot listen"),
    ):
        host.client()


def test_the_command_makes_a_secret_serves_and_stops_cleanly(monkeypatch):
    monkeypatch.delenv("TRACEMIX_SECRET", raising=False)
    with pytest.raises(UserError, match="TRACEMIX_SECRET is not set"):
        standalone_client("127.0.0.1")
    command = [sys.executable, "-m", "tracemix", "host", "--listen", "127.0.0.1", "--port", "0"]
    with subprocess.Popen(command, stdout=-1, stderr=-1, text=True) as server:
        try:
            advice = "".join(server.stderr.readline() for _ in range(4))
            monkeypatch.setenv("TRACEMIX_SECRET", re.search(r"SECRET=(\w+)", advice)[1])
            assert standalone_client(re.search(r"--host (\S+)", advice)[1]).upload(script_of())
        finally:
            os.kill(server.pid, signal.SIGTERM)
        assert "Traceback" not in server.communicate(timeout=20)[1]
    assert server.returncode == 0


def test_a_short_secret_is_refused(cli, monkeypatch):
    monkeypatch.setenv("TRACEMIX_SECRET", "abc")
    finished = cli("host", "--listen", "127.0.0.1", "--port", "0")
    assert finished.code == 2
    assert "fewer than 8" in finished.err


ASK_SECOND_ADDRESS = """
import socket, sys
from tests.remote_host.support import datagram, script_of, sync
from tracemix.remote_host.client import HostClient
from tracemix.remote_host.process import HostProcess

with HostProcess(sys.argv[1]) as host, socket.socket(type=socket.SOCK_DGRAM) as udp:
    client, script = HostClient("127.0.0.2", host.client().port, host.client().secret), script_of([(1, 0, 9)], udp=[0])
    client.upload(script)
    sync(client, script)
    udp.settimeout(10)
    udp.bind(("127.0.0.1", 0))
    udp.sendto(datagram(script, 0, 0), (client.address, client.port))
    print(udp.recvfrom(99)[1][0])
"""


@pytest.mark.parametrize("everywhere", ["0.0.0.0", "::"])
def test_listening_everywhere_it_answers_from_the_address_that_was_asked(everywhere, need):
    alone = [need("unshare"), "--net", "--map-root-user", "sh", "-c", f'{need("ip")} link set lo up && exec "$@"', "-"]
    if subprocess.run([*alone, "true"]).returncode or not socket.has_dualstack_ipv6():
        pytest.skip("it needs a network namespace with IPv6")
    asked = subprocess.check_output([*alone, sys.executable, "-c", ASK_SECOND_ADDRESS, everywhere], text=True)
    assert asked == "127.0.0.2\n"
