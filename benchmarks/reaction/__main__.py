"""Records each program once, changes the system, and compares how long the program and its replay then take."""

import argparse
import tempfile
from pathlib import Path
from statistics import mean, median

from benchmarks.harness import enter_own_network, report
from benchmarks.reaction.lab import far_side
from benchmarks.reaction.programs import KEPT_ASIDE, TUNED_ON, Program, make_site
from benchmarks.reaction.study import CHANGES, UNCHANGED, real_s, record, replayed_s

# A change is scored only if it moves the program's own duration by this much.
LEAST_EFFECT = 0.2


def study(name: str, program: Program, site: Path, repeats: int) -> list[dict]:
    trace = site.with_name("trace.parquet")
    real_s(program, site, UNCHANGED)
    record(program, site, trace)
    rows = []
    for change, system in {"none": UNCHANGED, **CHANGES}.items():
        real = median(real_s(program, site, system) for _ in range(repeats))
        row = {"program": name, "change": change, "real s": real}
        row["scored"] = bool(rows) and abs(real / rows[0]["real s"] - 1) >= LEAST_EFFECT
        if row["scored"] or not rows:
            anchored = median(replayed_s(trace, site, system, "anchored") for _ in range(repeats))
            row["anchored error %"] = 100 * (anchored / real - 1)
            row["absolute error %"] = 100 * (replayed_s(trace, site, system, "absolute") / real - 1)
        rows.append(row)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("programs", nargs="*", default=[*TUNED_ON, *KEPT_ASIDE])
    args = parser.parse_args()
    enter_own_network()
    with tempfile.TemporaryDirectory() as name:
        site = Path(name, "site")
        make_site(site)
        with far_side(site):
            for title, programs in (("reaction", TUNED_ON), ("reaction_kept_aside", KEPT_ASIDE)):
                chosen = [name for name in programs if name in args.programs]
                rows = [row for name in chosen for row in study(name, programs[name], site, args.repeats)]
                if scored := [row for row in rows if row["scored"]]:
                    columns = ("anchored error %", "absolute error %")
                    means = {column: mean(abs(row[column]) for row in scored) for column in columns}
                    report(title, [*rows, {"program": "mean size of the scored errors", **means}])


main()
