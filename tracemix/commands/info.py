"""Show what a trace holds."""

from argparse import ArgumentParser, Namespace

import tracemix
from tracemix.commands import Outcome, quoted


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("trace", help="a trace, a name in the library, or a run")


def run(args: Namespace) -> Outcome:
    from tracemix.analysis.info import description_text
    from tracemix.analysis.sides import BASES

    info = tracemix.info(args.trace)
    basis = "" if info["basis"] == "trace" else f"This is {BASES[info['basis']]}.\n"
    return Outcome(info, f"{basis}{description_text(info)}\nNext: tracemix plot {quoted(args.trace)} -o plot.png")
