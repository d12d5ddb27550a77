"""Replay a trace on a phone or on this computer."""

from argparse import ArgumentParser, Namespace

import tracemix
from tracemix.commands import Outcome, add_output
from tracemix.commands._runs import add_placement, run_outcome


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("trace", help="a trace or cocktail, or a name in the library")
    add_output(parser, "RUN", "the folder for the run")
    parser.add_argument(
        "--timing",
        default="anchored",
        metavar="anchored|absolute",
        help="keep only the times of outside events (default), or of every action",
    )
    parser.add_argument("--scale", metavar="cpu=X,file=X,net=X", help="multiply the work")
    parser.add_argument("--rate", default="1", metavar="X", help="let outside events come X times as often")
    parser.add_argument("--cpu", default="work", metavar="work|time", help="a burst is fixed work (default) or time")
    parser.add_argument("--cpu-speed", metavar="N", help="the CPU reference speed to use, as another run names it")
    parser.add_argument("--window", metavar="DURATION", help="stay idle after the last action until this time")
    parser.add_argument("--pulse", action="store_true", help="mark both ends with load, to align an outside meter")
    parser.add_argument("--record", action="store_true", help="also record the replay from outside")
    add_placement(parser)
    parser.add_argument("--unplugged", action="store_true", help="start once the cable is out, and collect later")


def run(args: Namespace) -> Outcome:
    options = {name: value for name, value in vars(args).items() if name not in ("json", "run_command")}
    return run_outcome(tracemix.replay(**options))
