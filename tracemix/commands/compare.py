"""Show how closely one trace or run follows another."""

from argparse import ArgumentParser, Namespace

import tracemix
from tracemix.commands import Outcome, add_output


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="the reference: a trace, a name in the library, or a run")
    parser.add_argument("b", metavar="B", help="what is judged against it, usually a run")
    add_output(parser, "DIR", "a folder for the HTML report and the PNG and PDF figures", required=False)
    for option, default, text in (
        ("--shift", "50ms", "how early or late a curve may be in the second gap figure"),
        ("--tail", "10s", "how long the radio stays on after traffic"),
        ("--burst-gap", "1s", "the silence that ends a network burst"),
    ):
        parser.add_argument(option, default=default, metavar="TIME", help=f"{text} (default: {default})")
    parser.add_argument("--labels", nargs=2, metavar=("A", "B"), help="the names to use in the report and figures")


def run(args: Namespace) -> Outcome:
    from tracemix.analysis.fidelity_tables import comparison_text

    options = {name: getattr(args, name) for name in ("shift", "tail", "burst_gap", "labels", "force")}
    figures = tracemix.compare(args.a, args.b, args.output, **options)
    following = f"open {figures['report']}" if args.output else "add -o DIR for the report and its figures"
    return Outcome(figures, f"{comparison_text(figures)}\nNext: {following}")
