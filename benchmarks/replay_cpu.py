"""CPU time of a replay on the machine that recorded it, by the kernel's clock, beside rt-app on the same bursts."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import tracemix
from benchmarks.harness import measure, report
from benchmarks.watch import watch_replay
from tracemix.traces.totals import totals

# Bursts of hashing between sleeps; the argument is the median burst in kB.
PROGRAM = """
import hashlib, random, sys, time
random.seed(3)
data = memoryview(random.randbytes(1 << 25))
for _ in range(2000):
    hashlib.md5(data[: int(random.lognormvariate(0, 0.8) * 1000 * int(sys.argv[1]))]).digest()
    time.sleep(random.uniform(0.0005, 0.002))
"""


def rt_app_cpu_s(trace: tracemix.Trace, folder: Path) -> float:
    """rt-app's CPU time for the trace's bursts and pauses, after a calibration of its own."""

    def run(events: dict[str, int], calibration: object) -> tuple[float, str]:
        task = {"loop": 1, "phases": {"all": {"loop": 1, **events}}}
        settings = {"calibration": calibration, "logdir": str(folder), "log_size": "disable", "lock_pages": False}
        (folder / "rt-app.json").write_text(json.dumps({"tasks": {"replay": task}, "global": settings}))
        cost = measure(["rt-app", folder / "rt-app.json"], stderr=subprocess.STDOUT)
        return cost.cpu_seconds, cost.output

    found = re.search(r"pLoad = (\d+)ns", run({"run": 1}, "CPU0")[1])
    assert found
    bursts = trace.actions.query("kind == 'cpu'")
    pauses = (bursts.t_ns.shift(-1) - bursts.t_ns - bursts.dur_ns).fillna(0).clip(lower=0)
    events = {}
    for number, (amount, pause) in enumerate(zip(bursts.amount, pauses, strict=True)):
        events[f"run{number}"] = round(amount / 1000)
        if pause >= 1000:
            events[f"sleep{number}"] = round(pause / 1000)
    idle = dict.fromkeys(events, 0)
    return run(events, int(found[1]))[0] - run({name: 0 for name in idle if "run" in name}, int(found[1]))[0]


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as name:
        for size_kb in (100, 1000):
            path = Path(name, f"{size_kb}.parquet")
            measure(
                [
                    sys.executable,
                    "-m",
                    "tracemix",
                    "record",
                    "-o",
                    path,
                    "--",
                    sys.executable,
                    "-S",
                    "-c",
                    PROGRAM,
                    size_kb,
                ]
            )
            trace = tracemix.read_trace(path)
            cpu = totals(trace)["cpu"]
            recorded = cpu["amount"] / 1e9
            replayed = watch_replay(path, trace.meta.duration_ns / 1e9 * 1.2).engine_cpu_s
            rows.append(
                {
                    "median burst ms": trace.actions.query("kind == 'cpu' and amount > 2e4").amount.median() / 1e6,
                    "recorded CPU s": recorded,
                    "tracemix error %": 100 * (replayed / recorded - 1),
                    "rt-app error %": 100 * (rt_app_cpu_s(trace, Path(name)) / recorded - 1),
                }
            )
    report("replay_cpu", rows)


if __name__ == "__main__":
    main()
