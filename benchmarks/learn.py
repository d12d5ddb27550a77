"""How near a model's traces are to recordings that it has not seen, beside how near recordings are to each other."""

import argparse
import os
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import ks_2samp

import tracemix
from benchmarks import learn_apps
from benchmarks.harness import TRACEMIX, report
from tracemix.traces.table import WORK_KINDS, Trace
from tracemix.traces.totals import union
from tracemix.traces.units import MILLISECOND, SECOND

DRAWS = 20
WAKE_UP_AFTER_NS = 100 * MILLISECOND


class Server(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        size = int(self.path[1:])
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % size + os.urandom(size))


def record(app: str, seeds: range, seconds: int, port: int, folder: Path) -> list[Trace]:
    """All seeds at once, since the programs mostly sleep."""
    running = []
    for seed in seeds:
        home = folder / f"{app}-{seed}"
        if not (home / "trace.parquet").exists():
            home.mkdir(parents=True)
            program = [sys.executable, "-S", learn_apps.__file__, app, str(seed), str(seconds), str(port)]
            command = [*TRACEMIX, "record", "-o", "trace.parquet", "--", *program]
            running.append(subprocess.Popen(command, cwd=home, stdout=subprocess.DEVNULL))
            time.sleep(1)
    if any([process.wait() for process in running]):  # noqa: C419 (every one must be waited for)
        raise SystemExit(f"A recording of {app} failed")
    return [tracemix.read_trace(folder / f"{app}-{seed}" / "trace.parquet") for seed in seeds]


def features(trace: Trace) -> dict[str, Any]:
    """Rates are numbers, and distributions are arrays. None of them uses event detection."""
    work = trace.where(trace.is_kind(*WORK_KINDS))
    starts, ends = union(work.ints("t_ns"), work.ints("t_ns") + work.ints("dur_ns"))
    gaps = starts[1:] - ends[:-1]
    seconds = trace.meta.duration_ns / SECOND

    def amounts(*kinds: str) -> Any:
        return work.ints("amount")[work.is_kind(*kinds)]

    return {
        "network bytes": amounts("net_send", "net_recv").sum() / seconds,
        "file bytes": amounts("file_read", "file_write").sum() / seconds,
        "CPU": amounts("cpu").sum() / seconds,
        "wake-ups": np.count_nonzero(gaps > WAKE_UP_AFTER_NS) / seconds,
        "gaps": gaps[gaps > 5 * MILLISECOND],
        "receive sizes": amounts("net_recv"),
        "write sizes": amounts("file_write"),
    }


def distance(first: Any, second: Any) -> float:
    """Relative difference of rates; Kolmogorov-Smirnov distance of distributions."""
    if np.isscalar(first):
        return float(2 * abs(first - second) / (first + second))
    return float(ks_2samp(first, second, method="asymp").statistic)


def score(app: str, seen: list[Trace], unseen: list[Trace], folder: Path) -> list[dict[str, object]]:
    tracemix.learn(seen, folder / "app.model", force=True)
    length = f"{int(np.mean([trace.meta.duration_ns for trace in seen]))}ns"
    drawn = [tracemix.mix(folder / "app.model", duration=length, seed=seed) for seed in range(DRAWS)]
    real, model, held_out = ([features(trace) for trace in traces] for traces in (seen, drawn, unseen))
    rows: list[dict[str, object]] = []
    for name in real[0]:
        between, ours = (np.mean([distance(a[name], b[name]) for a in own for b in held_out]) for own in (real, model))
        rows.append(
            {
                "app": app,
                "figure": name,
                "recordings to unseen": between,
                "model to unseen": ours,
                "ratio": ours / between,
            }
        )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=40, help="the length of each recording")
    parser.add_argument("--first-seed", type=int, default=200, help="seeds below 200 were used in development")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the recordings for another run")
    args = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as scratch, ThreadingHTTPServer(("127.0.0.1", 0), Server) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for app in learn_apps.APPS:
            seeds = range(args.first_seed, args.first_seed + 10)
            traces = record(app, seeds, args.seconds, server.server_port, args.keep or Path(scratch))
            rows += score(app, traces[::2], traces[1::2], Path(scratch))
        server.shutdown()
    report("learn", rows)


if __name__ == "__main__":
    main()
