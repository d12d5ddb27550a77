"""Devices on several computers: a scheduler and two workers, each in a network namespace of its own."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import pandas as pd
import pytest

import tracemix
from tests.stress.support import exchange

HUB = "192.0.2.1"
SCHEDULER = f"tcp://{HUB}:8786"


class Computer:
    """A network namespace with no way out. It ends with the processes in it."""

    def __init__(self, stack, folder):
        self._stack, self._folder = stack, folder
        holder = self._start(["unshare", "--net", "sh", "-c", "echo; exec cat"], stdin=-1, stdout=-1)
        holder.stdout.readline()
        self.pid = holder.pid
        self.ip("link set lo up")

    def ip(self, *lines):
        subprocess.run([*self._enter(), "ip", "-batch", "-"], input="\n".join(lines), text=True, check=True)

    def python(self, *words, **options):
        return self._start([*self._enter(), sys.executable, *words], **options)

    def _enter(self):
        return ["nsenter", "--net", "--target", str(self.pid)]

    def _start(self, command, **options):
        environment = {**os.environ, "TMPDIR": str(self._folder)}
        process = subprocess.Popen(command, cwd=self._folder, env=environment, start_new_session=True, **options)
        self._stack.enter_context(process)
        self._stack.callback(lambda: process.poll() is None and os.killpg(process.pid, signal.SIGKILL))
        return process


@pytest.fixture
def cluster(tmp_path, need):
    pytest.importorskip("distributed")
    if subprocess.run([need("unshare"), "--net", need("ip"), "link"], capture_output=True).returncode:
        pytest.skip("network namespaces need root")
    with ExitStack() as stack:
        hub, workers = Computer(stack, tmp_path), {}
        hub.ip("link add lab type bridge", f"address add {HUB}/24 dev lab", "link set lab up")
        common = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--host"]
        hub.python("-m", "dask", "scheduler", *common, HUB)
        for number, name in enumerate(("east", "west"), 2):
            (tmp_path / name).mkdir()
            computer, address = Computer(stack, tmp_path / name), f"192.0.2.{number}"
            hub.ip(f"link add {name} type veth peer name eth0 netns {computer.pid}", f"link set {name} master lab up")
            computer.ip(f"address add {address}/24 dev eth0", "link set eth0 up")
            options = ["--name", name, "--nthreads", "1", "--no-nanny", *common, address]
            workers[name] = computer.python("-m", "dask", "worker", SCHEDULER, *options)
        assert hub.python("-c", f"import distributed as d; d.Client('{SCHEDULER}').wait_for_workers(2)").wait(120) == 0
        yield hub, workers


def test_losing_one_worker_keeps_the_results_of_both_and_says_so(cluster, tmp_path):
    hub, workers = cluster
    tracemix.write_trace(exchange(), tmp_path / "t.parquet")
    (tmp_path / "s.yaml").write_text("duration: 4s\nstart: 50\n")
    words = ["stress", "t.parquet", "--config", "s.yaml", "-o", "run", "--scheduler", SCHEDULER, "--json"]
    command = hub.python("-m", "tracemix", *words, "--device", "east/local,west/local", stdout=subprocess.PIPE)
    while not (tmp_path / "run/device-2/results/reported.jsonl").exists():
        assert command.poll() is None
        time.sleep(0.02)
    workers["west"].kill()
    summary = json.loads(command.communicate(timeout=120)[0])
    east, west = summary["devices"]
    assert (command.returncode, east["status"], west["status"]) == (1, "ok", "lost")
    assert "west: Its Dask worker was lost" in summary["warnings"][0]
    assert east["totals"]["ok"] == 200 > west["totals"]["ok"] > 0
    periods = pd.read_csv(tmp_path / "run" / "periods.csv")
    assert (periods["target"][0], periods["target"][3]) == (100, 50)
    assert periods["ok"].sum() == east["totals"]["ok"] + west["totals"]["ok"]
