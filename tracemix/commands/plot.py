"""Draw traces: a timeline by resource, anchors and cumulative curves."""

from argparse import ArgumentParser, Namespace

import tracemix
from tracemix.commands import Outcome, add_output, quoted


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("traces", nargs="+", metavar="TRACE", help="traces, names in the library, or runs")
    add_output(parser, "X.png", "the picture: .png, .pdf or .svg")
    parser.add_argument("--labels", nargs="+", metavar="NAME", help="a name for each trace in the legend")


def run(args: Namespace) -> Outcome:
    result = tracemix.plot(args.traces, args.output, labels=args.labels, force=args.force)
    named = " ".join(map(quoted, args.traces[:2]))
    following = f"compare {named} -o comparison" if len(args.traces) > 1 else f"export {named} -o trace.json"
    return Outcome(result, f"Wrote {result['output']}\nNext: tracemix {following}")
