"""Time and memory of mixing and of planning a day of ten million actions, and a tenth of that."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import TRACEMIX, measure, report
from tracemix.traces.file import write_trace
from tracemix.traces.table import KINDS, Meta, Source, Trace, make_trace, sources_for
from tracemix.traces.units import SECOND

PROFILE = """
duration: 24h
seed: 1
screen_on: 50%
apps:
  - {trace: a.parquet, share: 50%, visit: 90s}
  - {trace: b.parquet, share: 30%, visit: 40s, background: 60/h}
  - {trace: c.parquet, share: 20%, background: 200/h, scale: {cpu: 0.5}}
"""
# What a researcher would write by hand. It only repeats and shifts: no cuts, no opens or closes, no new labels.
PANDAS = """
import sys, pandas as pd
parts = [pd.read_parquet(f"{name}.parquet") for name in "abc"]
copies = [parts[i % 3].assign(t_ns=parts[i % 3].t_ns + i * 10**11) for i in range(int(sys.argv[1]) // len(parts[0]))]
pd.concat(copies).sort_values("t_ns").to_parquet("plain.parquet", index=False)
"""
PLAN = """
import pathlib, tracemix
from tracemix.replayer.plan import make_plan
from tracemix.replayer.plan_file import write_plan
write_plan(make_plan(tracemix.read_trace("day.parquet")).entries, pathlib.Path("plan.bin"))
"""
FETCH = [
    "net_connect",
    "net_send",
    *["net_recv", "cpu"] * 14,
    "net_close",
    "file_open",
    *["file_write"] * 7,
    "file_close",
]


def made_up_app(seed: int) -> Trace:
    """Five minutes in the foreground and five in the background, of fetches that are written to files."""
    random = np.random.default_rng(seed)
    starts = np.r_[random.uniform(0, 299, 1730), random.uniform(301, 599, 40)]
    fetch = np.repeat(np.arange(len(starts)), len(FETCH))
    kinds = FETCH * len(starts)
    steps = random.lognormal(-6, 0.8, (len(starts), len(FETCH))).cumsum(axis=1)
    labels = {"net": "tcp/c{0}", "file": "data/f{1}", "cpu": ""}
    columns = {
        "t_ns": [0, *((starts[:, None] + steps).ravel() * SECOND)],
        "dur_ns": [300 * SECOND, *random.integers(10_000, 90_000, len(kinds))],
        "kind": ["foreground", *kinds],
        "thread": ["t1", *(f"t{number % 8}" for number in fetch)],
        "resource": [
            "",
            *(labels[kind.split("_")[0]].format(n, n % 200) for kind, n in zip(kinds, fetch, strict=True)),
        ],
        "amount": [0, *random.integers(100, 10_000, len(kinds))],
    }
    return make_trace(columns, Meta(600 * SECOND, sources_for(KINDS, Source("made up"))))


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for seed, app in enumerate("abc"):
            write_trace(made_up_app(seed), folder / f"{app}.parquet")
        (folder / "day.yaml").write_text(PROFILE)
        for duration in ("144min", "24h"):
            command = [*TRACEMIX, "mix", "day.yaml", "--duration", duration, "-o", "day.parquet", "--force", "--json"]
            ours = measure(command, cwd=folder)
            actions = json.loads(ours.output)["actions"]
            plain = measure([sys.executable, "-c", PANDAS, actions], cwd=folder)
            plan = measure([sys.executable, "-c", PLAN], cwd=folder)
            rows.append(
                {
                    "duration": duration,
                    "actions": f"{actions:,}",
                    "mix s": ours.seconds,
                    "mix GB": ours.peak_bytes / 1e9,
                    "pandas s": plain.seconds,
                    "pandas GB": plain.peak_bytes / 1e9,
                    "plan s": plan.seconds,
                    "plan GB": plan.peak_bytes / 1e9,
                }
            )
    report("mix", rows)


if __name__ == "__main__":
    main()
