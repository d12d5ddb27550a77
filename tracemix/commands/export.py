"""Write a trace as CSV, or as JSON for the Perfetto UI."""

from argparse import ArgumentParser, Namespace

import tracemix
from tracemix.commands import Outcome, add_output, quoted


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("trace", help="a trace, a name in the library, or a run")
    add_output(parser, "X.csv|X.json", "the file to write; its suffix chooses the format")


def run(args: Namespace) -> Outcome:
    from tracemix.traces.units import counted

    result = tracemix.export(args.trace, args.output, force=args.force)
    following = {
        "csv": f"after editing it, tracemix import {quoted(result['output'])} -o edited.parquet",
        "json": "open it at https://ui.perfetto.dev",
    }[result["format"]]
    return Outcome(result, f"Wrote {counted(result['actions'], 'action')} to {result['output']}\nNext: {following}")
