"""Records each program once, changes the system, and compares how long the program and its replay then take."""

import argparse
import tempfile
from pathlib import Path
from statistics import mean, median

from benchmarks.harness import enter_own_network, report
from benchmarks.reaction.calm import Calm
from benchmarks.reaction.lab import far_side
from benchmarks.reaction.programs import KEPT_ASIDE, TUNED_ON, Program, make_site
from benchmarks.reaction.study import CHANGES, UNCHANGED, real, record, replayed_s

# A change is scored only if it moves the program's own duration by this much.
LEAST_EFFECT = 0.2
# Replays vary far less than programs do.
MOST_REPLAYS = 3


def study(name: str, program: Program, site: Path, repeats: int, calm: Calm) -> list[dict]:
    trace = site.with_name("trace.parquet")
    real(program, site, UNCHANGED)
    calm.throughout(lambda: record(program, site, trace))
    rows = []
    for change, system in {"none": UNCHANGED, **CHANGES}.items():
        costs = []
        for _ in range(repeats):
            calm.wait()
            costs.append(real(program, site, system))
        seconds = [cost.seconds for cost in costs]
        row = {"program": name, "change": change, "real s": median(seconds)}
        row["spread %"] = 100 * (max(seconds) - min(seconds)) / row["real s"]
        row["real CPU s"] = median(cost.cpu_seconds for cost in costs)
        row["scored"] = bool(rows) and abs(row["real s"] / rows[0]["real s"] - 1) >= LEAST_EFFECT
        if row["scored"] or not rows:
            for timing, runs in (("anchored", min(repeats, MOST_REPLAYS)), ("absolute", 1)):
                replayed = median(replayed_s(trace, site, system, timing) for _ in range(runs))
                row[f"{timing} error %"] = 100 * (replayed / row["real s"] - 1)
        rows.append(row)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("programs", nargs="*", default=[*TUNED_ON, *KEPT_ASIDE])
    args = parser.parse_args()
    enter_own_network()
    with tempfile.TemporaryDirectory() as name:
        site = Path(name, "site")
        make_site(site)
        with far_side(site):
            calm = Calm(site)
            for title, programs in (("reaction", TUNED_ON), ("reaction_kept_aside", KEPT_ASIDE)):
                chosen = [name for name in programs if name in args.programs]
                rows = [row for name in chosen for row in study(name, programs[name], site, args.repeats, calm)]
                if scored := [row for row in rows if row["scored"]]:
                    columns = ("anchored error %", "absolute error %")
                    means = {column: mean(abs(row[column]) for row in scored) for column in columns}
                    report(title, [*rows, {"program": "mean size of the scored errors", **means}])


main()
