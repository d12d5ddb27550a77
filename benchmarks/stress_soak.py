"""Finds the limit for 200- and 1,000-byte exchanges, then holds 80% of it and watches every process from outside.

python -m benchmarks.stress_soak [--minutes 30] [--limit RATE]
"""

import argparse
import time

import psutil

from benchmarks.harness import RESULTS, report
from benchmarks.stress_runs import stress, worst_miss_percent
from tests.stress.support import exchange

BAR = "20ms"
SAMPLES = 6


def find_limit() -> float:
    with stress(exchange(), {"start": 10_000, "period": "3s"}, "--find-limit", BAR) as running:
        limit = running.finish()[0]["limit"]
    report("stress_limit", [{"p99 bar": BAR, **{key: limit[key] for key in ("rate", "failed_at", "resource")}}])
    return limit["rate"]


def holdings(process: psutil.Process) -> str:
    return f"{process.memory_info().rss / 1e6:.1f}, {process.num_threads()}, {process.num_fds()}"


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--limit", type=float, help="skip the search")
    args = parser.parse_args()
    rate, seconds = round(0.8 * (args.limit or find_limit())), round(60 * args.minutes)
    rows, span = [], seconds // SAMPLES
    with stress(exchange(), {"duration": f"{seconds}s", "start": rate}) as running:
        processes = {"engine": running.engine, "host": running.host, "command": psutil.Process(running.command.pid)}
        began = time.monotonic() - 1
        for sample in range(1, SAMPLES + 1):
            time.sleep(max(0, began + sample * span - 2 - time.monotonic()))
            rows.append({f"{name} MB, threads, descriptors": holdings(each) for name, each in processes.items()})
        periods = running.finish()[1]
    for i, row in enumerate(rows):
        part = periods[i * span : (i + 1) * span]
        load = {"sent /s": part["sent"].mean(), "worst second %": worst_miss_percent(part)}
        load["seconds over 1% off"] = int(((part["sent"] - rate).abs() > rate / 100).sum())
        delay = {"failed": int(part["failed"].sum()), "mean ms": part["ok_mean_ms"].mean()}
        rows[i] = {"until s": (i + 1) * span, "target /s": rate, **load, **delay, **row}
    report("stress_soak", rows)
    periods.to_csv(RESULTS / "stress_soak_periods.csv", index=False)


if __name__ == "__main__":
    main()
