"""Mix, replay, record the replay and compare, with no phone."""

from argparse import ArgumentParser, Namespace

import tracemix
from tracemix.commands import Outcome, add_output
from tracemix.commands._runs import EXIT_CODES


def add_arguments(parser: ArgumentParser) -> None:
    add_output(parser, "DIR", "the folder for the results (default: %(default)s)", default="tracemix-demo")


def run(args: Namespace) -> Outcome:
    from tracemix.analysis.fidelity_tables import comparison_text

    result = tracemix.demo(args.output, force=args.force)
    lines = [comparison_text(result), ""]
    if result["status"] != "ok":
        lines.append(f"The replay {result['status']}. {' '.join(result['failures']['reasons'])}")
    lines.append(f"Next: open {result['report']}")
    return Outcome(result, "\n".join(lines), EXIT_CODES[result["status"]])
