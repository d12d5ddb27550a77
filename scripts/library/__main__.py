"""Records the named traces of the library again, or all of them. Needs root, and the programs of setup.sh."""

import argparse
import importlib
from pathlib import Path

from benchmarks.harness import enter_own_network
from tracemix.traces.file import write_trace
from tracemix.traces.library import FOLDER

NAMES = ("browsing", "maps", "photos", "streaming", "messaging", "mail", "tracking")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.library", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--folder", type=Path, default=FOLDER, help="where to write; by default, into the library")
    args = parser.parse_args()
    if unknown := set(args.names) - set(NAMES):
        parser.error(f"unknown: {', '.join(unknown)}")
    enter_own_network()
    for name in args.names or NAMES:
        trace = importlib.import_module(f"scripts.library.{name}").record(seed=args.seed)
        print(name, write_trace(trace, args.folder / f"{name}.parquet"))


main()
