"""Records each program once, changes the system, and compares how long the program and its replay then take."""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import enter_own_network, report
from benchmarks.reaction.calm import Calm
from benchmarks.reaction.ground import backed_memory
from benchmarks.reaction.lab import far_side
from benchmarks.reaction.programs import KEPT_ASIDE, TUNED_ON, Program, make_site
from benchmarks.reaction.score import Cell, table
from benchmarks.reaction.study import CHANGES, UNCHANGED, real, record, replayed_s

# Cells that are far from being scored get only the first rounds.
FIRST_ROUNDS = 3
NEAR_EFFECT = 0.15
REPLAY_EVERY = 3
PATIENCE_S = 3
SYSTEMS = {"none": UNCHANGED, **CHANGES}


def study(programs: dict[str, Program], site: Path, rounds: int, calm: Calm) -> list[Cell]:
    """A round runs each cell once, so that a slow minute cannot spoil all runs of one."""
    traces = {name: site.with_name(f"{name}.parquet") for name in programs}
    cells = []
    for name, program in programs.items():
        real(program, site, UNCHANGED)
        calm.throughout(partial(record, program, site, traces[name]))
        unchanged = Cell(name, "none", None)
        cells += [unchanged, *(Cell(name, change, unchanged) for change in CHANGES)]
    for number in range(rounds):
        print(f"Round {number + 1} of {rounds}", file=sys.stderr)
        for cell in cells:
            if number >= FIRST_ROUNDS and cell.unchanged and abs(cell.effect()) < NEAR_EFFECT:
                continue
            system = SYSTEMS[cell.change]
            cell.real.append(calm.around(partial(real, programs[cell.program], site, system), PATIENCE_S))
            if number % REPLAY_EVERY == 0:
                cell.anchored.append(replayed_s(traces[cell.program], site, system, "anchored"))
            if number == 0:
                cell.absolute = replayed_s(traces[cell.program], site, system, "absolute")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("programs", nargs="*", default=[*TUNED_ON, *KEPT_ASIDE])
    args = parser.parse_args()
    enter_own_network()
    with tempfile.TemporaryDirectory() as name:
        site = Path(name, "site")
        make_site(site)
        with backed_memory(), far_side(site):
            calm = Calm()
            for title, programs in (("reaction", TUNED_ON), ("reaction_kept_aside", KEPT_ASIDE)):
                if chosen := {name: program for name, program in programs.items() if name in args.programs}:
                    report(title, table(study(chosen, site, args.rounds, calm)))


main()
