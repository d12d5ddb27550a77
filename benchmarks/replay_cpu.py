"""CPU time of a replay on the machine that recorded it, by the kernel's clock, beside rt-app on the same bursts."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import tracemix
from benchmarks.harness import TRACEMIX, measure, report
from benchmarks.watch import watch_replay
from tracemix.replayer.speed import measure_local
from tracemix.traces.library import bundled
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


def hashing(size_kb: int, path: Path) -> tracemix.Trace:
    measure([*TRACEMIX, "record", "-o", path, "--", sys.executable, "-S", "-c", PROGRAM, size_kb])
    return tracemix.read_trace(path)


def browser(path: Path) -> tracemix.Trace:
    """The bursts of the library's map, as if this machine had recorded them."""
    trace = tracemix.read_trace(bundled()["maps"])
    trace = trace.where(trace.is_kind("cpu")).with_meta(cpu_speed=measure_local())
    tracemix.write_trace(trace, path)
    return trace


def row(name: str, trace: tracemix.Trace, path: Path) -> dict[str, object]:
    recorded = totals(trace)["cpu"]["amount"] / 1e9
    length_s = trace.meta.duration_ns / 1e9 * 1.2
    replayed, timed = (watch_replay(path, length_s, f"--cpu={cpu}").engine_cpu_s for cpu in ("work", "time"))
    figures = {
        "bursts": name,
        "median over 0.02 ms": trace.actions.query("kind == 'cpu' and amount > 2e4").amount.median() / 1e6,
        "recorded CPU s": recorded,
        "tracemix error %": 100 * (replayed / recorded - 1),
        "with --cpu time %": 100 * (timed / recorded - 1),
    }
    if name == "hashing":
        figures["rt-app error %"] = 100 * (rt_app_cpu_s(trace, path.parent) / recorded - 1)
    return figures


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        short, long, mapped = (Path(name, f"{number}.parquet") for number in range(3))
        rows = [row("hashing", hashing(size_kb, path), path) for size_kb, path in ((100, short), (1000, long))]
        report("replay_cpu", [*rows, row("browser", browser(mapped), mapped)])


if __name__ == "__main__":
    main()
