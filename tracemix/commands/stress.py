"""Fire a trace's sequences at a controlled rate, or find the rate at which a device gives way."""

from argparse import ArgumentParser, Namespace

import tracemix
from tracemix.commands import Outcome, add_output
from tracemix.commands._runs import add_placement, stress_outcome


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("trace", help="a trace or cocktail, or a name in the library")
    parser.add_argument("--config", metavar="S.yaml", help="the load: duration, model, start, mode and so on")
    add_output(parser, "RUN", "the folder for the run")
    parser.add_argument(
        "--find-limit",
        metavar="DELAY[,FAILURES]",
        help="search for the highest rate that keeps this p99 delay and share of failures, such as 20ms,1%%",
    )
    parser.add_argument("--live", action="store_true", help="serve a page to watch the run, change its rate or stop it")
    parser.add_argument("--scale", metavar="cpu=X,file=X,net=X", help="multiply the work")
    parser.add_argument("--cpu", default="work", metavar="work|time", help="a burst is fixed work (default) or time")
    parser.add_argument("--cpu-speed", metavar="N", help="the CPU reference speed to use, as another run names it")
    add_placement(parser, several=True)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler; then --device is WORKER/SERIAL")


def run(args: Namespace) -> Outcome:
    options = {name: value for name, value in vars(args).items() if name not in ("json", "run_command")}
    return stress_outcome(tracemix.stress(**options))
