"""Exchanges for each CPU second of the generator: tracemix, k6 and Locust. Run benchmarks/setup/stress.sh first.

Each runs flat out with 32 requests in flight, and those that can hold an arrival rate also do that. Connections are
kept. CPU is read from outside, in a window after start-up.
"""

import asyncio
import os
import subprocess
import tempfile
import threading
import time
from importlib.metadata import version
from pathlib import Path

import psutil

from benchmarks.harness import report
from benchmarks.stress_runs import cpu_s, stress
from tests.stress.support import exchange

TOOLS = Path(os.environ.get("TRACEMIX_TOOLS", Path.home() / ".cache" / "tracemix-tools"))
IN_FLIGHT, PACE, SETTLE_S, WINDOW_S = 32, 10_000, 2, 4
REPLY = b"HTTP/1.1 200 OK\r\nContent-Length: 960\r\n\r\n" + os.urandom(960)

K6 = """import http from "k6/http";
export const options = { discardResponseBodies: true, scenarios: { only: { duration: "30s", LOAD } } };
export default function () { http.get("URL"); }
"""
K6_FLAT_OUT = f'executor: "constant-vus", vus: {IN_FLIGHT}'
K6_PACED = f'executor: "constant-arrival-rate", rate: {PACE}, preAllocatedVUs: 200'
LOCUST = """from locust import FastHttpUser, task

class User(FastHttpUser):
    @task
    def ask(self):
        self.client.get("URL")
"""


class Replier(asyncio.Protocol):
    """The least that answers HTTP. A request comes in one piece, since it is small and alone on its connection."""

    requests = 0
    request_bytes = 0

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        Replier.requests += 1
        Replier.request_bytes = len(data)
        self.transport.write(REPLY)


def peer(name: str, script: Path, text: str, command: list, url: str) -> dict:
    script.write_text(text.replace("URL", url))
    with subprocess.Popen([*command, script], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as generator:
        try:
            idle = Replier.requests
            while Replier.requests < idle + 100 and generator.poll() is None:
                time.sleep(0.05)
            time.sleep(SETTLE_S)
            process = psutil.Process(generator.pid)
            cpu, requests = cpu_s(process), Replier.requests
            time.sleep(WINDOW_S)
            return row(name, (Replier.requests - requests) / WINDOW_S, cpu_s(process) - cpu, Replier.request_bytes)
        finally:
            generator.kill()


def ours(name: str, load: dict) -> dict:
    """The generator is the engine and the command that steers it."""
    with stress(exchange(), {"duration": f"{SETTLE_S + WINDOW_S + 2}s", **load}) as running:
        processes = (running.engine, psutil.Process(running.command.pid))
        time.sleep(SETTLE_S)
        cpu = cpu_s(*processes)
        time.sleep(WINDOW_S)
        cpu = cpu_s(*processes) - cpu
        periods = running.finish()[1]
    return row(name, periods["ok"][1 + SETTLE_S : 1 + SETTLE_S + WINDOW_S].mean(), cpu, 200)


def row(name: str, rate: float, cpu: float, request_bytes: int) -> dict:
    return {"generator": name, "request B": request_bytes, "a second": rate, "each CPU second": rate * WINDOW_S / cpu}


def version_of(program: Path) -> str:
    return " ".join(subprocess.check_output([program, "--version"], text=True).split()[:2])


def main() -> None:
    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(loop.create_server(Replier, "127.0.0.1", 0))
    loop.set_exception_handler(lambda *reset_by_a_killed_peer: None)
    threading.Thread(target=loop.run_forever, daemon=True).start()
    origin = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    k6, locust, users = TOOLS / "k6/bin/k6", TOOLS / "locust/bin/locust", str(IN_FLIGHT)
    k6_run = [k6, "run", "--quiet", "--no-usage-report", "--address", "127.0.0.1:0"]
    locust_run = [locust, "--headless", "--only-summary", "-H", origin, "-u", users, "-r", users, "-t", "30s", "-f"]
    # The paths bring each request to about 200 bytes.
    k6_url, locust_url, name = f"{origin}/{'x' * 130}", f"/{'x' * 85}", f"tracemix {version('tracemix')}"
    with tempfile.TemporaryDirectory() as folder:
        script, k6_name = Path(folder, "k6.js"), version_of(k6)
        flat_out = [
            peer(k6_name, script, K6.replace("LOAD", K6_FLAT_OUT), k6_run, k6_url),
            peer(version_of(locust), Path(folder, "users.py"), LOCUST, locust_run, locust_url),
            ours(name, {"mode": "queued", "start": IN_FLIGHT}),
        ]
        paced = [peer(k6_name, script, K6.replace("LOAD", K6_PACED), k6_run, k6_url), ours(name, {"start": PACE})]
    rows = []
    for load, group in (("flat out", flat_out), (f"evenly, {PACE:,} a second", paced)):
        best = max(each["each CPU second"] for each in group[:-1])
        rows += [{"load": load, **each, "× the better peer": each["each CPU second"] / best} for each in group]
    report("stress_peers", rows)


if __name__ == "__main__":
    main()
