"""Time and memory of `compare` on ten million actions and on a tenth, and of `info`, `plot` and `export`."""

import json
import multiprocessing
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import TRACEMIX, measure, report
from tracemix.traces.file import write_trace
from tracemix.traces.table import KIND_CODE, KIND_TYPE, KINDS, Meta, Source, make_trace, sources_for

MIXED = {"cpu": 0.4, "file_read": 0.2, "file_write": 0.15, "net_recv": 0.15, "net_send": 0.09, "wakelock": 0.01}
CASES = (("mixed", 10**6, MIXED), ("mixed", 10**7, MIXED), ("all CPU bursts", 10**7, {"cpu": 1.0}))
LATE_NS = 3_000_000


def write_pair(folder: Path, count: int, shares: dict[str, float]) -> None:
    """A trace with overlapping actions, and a copy in which each is about 3 ms late."""
    random = np.random.default_rng(count)
    starts = np.cumsum(random.lognormal(11.5, 1.5, count)).astype(np.int64)
    kinds = random.choice(np.array([KIND_CODE[kind] for kind in shares], np.int8), count, p=list(shares.values()))
    columns = {
        "dur_ns": random.lognormal(11, 1.5, count).astype(np.int64),
        "amount": random.lognormal(9, 1.5, count).astype(np.int64),
        "kind": pd.Categorical.from_codes(kinds, dtype=KIND_TYPE),
        "thread": pd.Categorical.from_codes(random.integers(0, 40, count), pd.Index([f"t{i}" for i in range(40)])),
    }
    for name, t_ns in (("a", starts), ("b", starts + LATE_NS + random.integers(-200_000, 200_000, count))):
        trace = make_trace({"t_ns": t_ns, **columns}, Meta(sources=sources_for(KINDS, Source("generated"))))
        write_trace(trace, folder / f"{name}.parquet")


def main() -> None:
    rows = []
    for name, count, shares in CASES:
        with tempfile.TemporaryDirectory() as scratch:
            # A child's peak memory starts from its parent's, so the parent stays small.
            writer = multiprocessing.Process(target=write_pair, args=(Path(scratch), count, shares))
            writer.start()
            writer.join()
            commands = ["compare a.parquet b.parquet -o out"]
            if shares is MIXED:
                commands += ["info a.parquet"]
            if count == 10**6:
                commands += ["plot a.parquet -o a.png", "export a.parquet -o a.csv", "export a.parquet -o a.json"]
            for command in commands:
                cost = measure([*TRACEMIX, *command.split(), "--json"], cwd=scratch)
                if command.startswith("compare"):
                    assert abs(json.loads(cost.output)["curves"]["cpu"]["time_shift_s"] * 1e9 - LATE_NS) < 1e5
                case = {"command": command, "actions": f"{count:,}, {name}"}
                rows.append({**case, "seconds": cost.seconds, "peak GB": cost.peak_bytes / 1e9})
    report("compare", rows)


if __name__ == "__main__":
    main()
