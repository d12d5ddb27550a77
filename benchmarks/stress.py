"""Stress on this computer: the rates that it holds, how closely it follows a model, a stalled host, the live page.

python -m benchmarks.stress [rates|models|stall|page]... [--seconds N]
"""

import argparse
import shutil
import statistics
import time

from benchmarks.harness import report
from benchmarks.stress_runs import stress, worst_miss_percent
from tests.stress.browser import chromium
from tests.stress.support import exchange
from tests.stress.test_statistics import record
from tests.traces.make import MS
from tracemix.replayer.stress.live.server import live_page
from tracemix.replayer.stress.live.state import SHOWN_PERIODS, LiveState
from tracemix.replayer.stress.periods import Period


def rates(seconds: int) -> list[dict]:
    rows = []
    for name, trace, rate in (
        ("pooled", exchange(), 20_000),
        ("pooled, 1 ms wait at the host", exchange(wait_ns=MS), 10_000),
        ("a new connection each", exchange(connect=True), 3_000),
    ):
        with stress(trace, {"duration": f"{seconds}s", "start": rate}) as running:
            summary, periods = running.finish()
        totals, host = summary["totals"], summary["devices"][0]["host"]
        rows.append(
            {
                "exchange": name,
                "target /s": rate,
                "seconds": seconds,
                "host sent /s": host["after_zero"]["bytes_sent"] / 1000 / seconds,
                "failed": totals["failed"],
                "mean ms": totals["ok_mean_ms"],
                "p99 ms": totals["ok_p99_ms"],
                "worst second %": worst_miss_percent(periods),
                "engine CPU %": totals["cpu_percent"],
                "host CPU %": 100 * host["cpu_s"] / host["elapsed_s"],
            }
        )
    return rows


def models(seconds: int) -> list[dict]:
    """In queued mode the model sets the users, and the target is the wanted rate."""
    shapes = {"constant": {}, "linear": {"step": 500, "max": 2500}, "random": {"range": [0, 2000]}}
    rows = []
    for mode in ("gentle", "explosive", "queued"):
        row: dict = {"worst second, % off target": mode}
        for model, shape in shapes.items():
            pace = {"rate": 2000} if mode == "queued" else {}
            config = {"duration": f"{max(4, seconds // 10)}s", "start": 500, "period": "1s", "mode": mode}
            with stress(exchange(), {**config, **shape, **pace}) as running:
                row[model] = worst_miss_percent(running.finish()[1])
        rows.append(row)
    return rows


def stall(seconds: int) -> list[dict]:
    with stress(exchange(), {"duration": "9s", "start": 1000}) as running:
        time.sleep(0.5)
        running.host.suspend()
        time.sleep(5)
        running.host.resume()
        summary, periods = running.finish()
    return [
        {
            "target /s": 1000,
            "worst second %": worst_miss_percent(periods),
            "seconds with no reply": int((periods["ok"] == 0).sum()),
            "most in flight": int(periods["in_flight"].max()),
            "longest delay ms": summary["totals"]["ok_max_ms"],
            "failed": summary["totals"]["failed"],
        }
    ]


def page(seconds: int) -> list[dict]:
    """From the start of navigation to the first frame with the charts in it, each time in a fresh profile."""
    state = LiveState("benchmark", "a second", 3600)
    for second in range(SHOWN_PERIODS):
        state.add(Period.of(record(second, [MS + second, 9 * MS], gauges={"memory_bytes": 10**8}, target=2)))
    watch = """window.drawn = new Promise((done) => new PerformanceObserver(
        () => requestAnimationFrame(() => setTimeout(() => done(performance.now())))).observe({type: "mark"}))"""
    times = []
    with live_page(state, print, print) as address, chromium(shutil.which("chromium")) as browser:
        for _ in range(7):
            with browser.new_page() as tab:
                tab.add_init_script(watch)
                tab.goto(address)
                times.append(tab.evaluate("window.drawn") / 1000)
    return [{"periods shown": SHOWN_PERIODS, "drawn, median s": statistics.median(times), "slowest s": max(times)}]


def main() -> None:
    parts = {part.__name__: part for part in (rates, models, stall, page)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--seconds", type=int, default=60)
    args = parser.parse_args()
    for name in args.parts or parts:
        report(f"stress_{name}", parts[name](args.seconds))


if __name__ == "__main__":
    main()
