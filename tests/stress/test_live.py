"""The live page, in Chromium and against strangers, and the view in the terminal."""

import http.client
import json
import subprocess
import sys
from urllib.parse import urlsplit

import pandas as pd
import pytest
from playwright.sync_api import expect
from rich.console import Console

import tracemix
from tests.stress.browser import chromium
from tests.stress.support import exchange
from tests.stress.test_statistics import record
from tests.traces.make import MS, S
from tracemix.replayer.stress.config import load_config
from tracemix.replayer.stress.live.server import live_page
from tracemix.replayer.stress.live.state import LiveState
from tracemix.replayer.stress.live.terminal import progress
from tracemix.replayer.stress.periods import Period
from tracemix.replayer.stress.schedule import make_schedule


def test_the_page_shows_the_run_changes_its_rate_and_stops_it(tmp_path, need):
    name = "<img src=x>"
    tracemix.write_trace(exchange(), tmp_path / f"{name}.parquet")
    (tmp_path / "s.yaml").write_text("duration: 5min\nstart: 50\n")
    words = ["stress", f"{name}.parquet", "--config", "s.yaml", "-o", "run", "--device", "local", "--live", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "tracemix", *words], cwd=tmp_path, **pipes) as command:
        try:
            address = next(line for line in command.stderr if line.startswith("Live page")).split()[-1]
            with chromium(need("chromium")) as browser:
                page, requests, errors = browser.new_page(), [], []
                page.on("request", lambda request: requests.append(request.url))
                page.on("pageerror", errors.append)
                page.goto(address)
                expect.set_options(timeout=60_000)
                expect(page.locator("main")).to_contain_text("target 50")
                expect(page.locator("h1")).to_have_text(f"Stress: {name}")
                for typed, place, shown in (("fast", "#error", "not a number"), ("120x", "main", "target 120")):
                    page.get_by_label("Sequences a second").first.fill(typed)
                    page.get_by_role("button", name="Change").click()
                    expect(page.locator(place)).to_contain_text(shown)
                page.get_by_role("button", name="Stop").click()
                expect(page.get_by_role("status")).to_contain_text("has ended")
            summary = json.loads(command.communicate(timeout=60)[0])
        finally:
            command.kill()
    assert errors == []
    assert all(url.startswith(address) for url in requests)
    assert (summary["status"], summary["live_link"]) == ("stopped", True)
    [change] = summary["changes"]
    targets = pd.read_csv(tmp_path / "run" / "periods.csv")["target"]
    assert list(targets[: int(change["t_s"]) + 1]) == [50] * int(change["t_s"]) + [120]
    again = make_schedule(load_config(tmp_path / "run" / "stress.yaml"), 1)
    assert (again.segments, again.changes) == ([(0, 50)], [(change["t_s"] * S, 120)])
    assert name not in (tmp_path / "run" / "report.html").read_text()


@pytest.mark.parametrize(
    ("secret", "headers", "status"),
    [
        (True, {}, 200),
        (False, {}, 403),
        (True, {"Origin": "http://other.example"}, 403),
        (True, {"Origin": "null"}, 403),
        (True, {"Host": "other.example", "Origin": "http://other.example"}, 403),
    ],
)
def test_only_the_page_itself_gives_orders(secret, headers, status):
    orders = []
    with live_page(LiveState("t", "a second", 1), orders.append, lambda: None) as address:
        url = urlsplit(address)
        link = http.client.HTTPConnection(url.netloc, timeout=10)
        link.request("POST", f"{url.path if secret else '/'}level", "7", {"Origin": f"http://{url.netloc}", **headers})
        assert link.getresponse().status == status
        link.request("GET", "/state")
        assert link.getresponse().status == 404
        link.close()
    assert url.hostname == "127.0.0.1"
    assert orders == (["7"] if status == 200 else [])


def test_the_terminal_shows_rates_a_second():
    state, console = LiveState("t", "a second", 60), Console(width=100)
    state.add(Period.of(record(4, [2 * MS] * 500, [S], dur_ns=2 * S, target=600)))
    with console.capture() as shown:
        console.print(progress(state.snapshot(), 6))
    assert "6 s of 60: 500 ok, 1 failed" in shown.get()
    assert shown.get().splitlines()[2].split()[:6] == ["4", "300", "250", "250", "1", "2"]
