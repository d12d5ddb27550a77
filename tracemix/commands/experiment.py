"""Find out whether a change saves energy or time: compare variants over shuffled rounds of replays."""

from argparse import ArgumentParser, Namespace

import tracemix
from tracemix.commands import Outcome, add_output


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="E.yaml", help="workloads, devices and variants")
    add_output(parser, "DIR", "the folder for the results; the same command again resumes", required=False)
    parser.add_argument("--waive", action="append", default=[], metavar="CHECK", help="go on in spite of this check")
    parser.add_argument("--dry-run", action="store_true", help="check the file, and give the runs and their length")
    parser.add_argument("--pilot-only", action="store_true", help="stop after the pilot")


def run(args: Namespace) -> Outcome:
    from tracemix.analysis.experiment.tables import plan_text, results_text

    result = tracemix.experiment(
        args.file, args.output, waive=args.waive, dry_run=args.dry_run, pilot_only=args.pilot_only, force=args.force
    )
    if args.dry_run:
        return Outcome(result, f"{plan_text(result)}\n\nNext: the same command without --dry-run")
    if args.pilot_only and result["status"] != "complete":
        return Outcome(result, "Next: the same command without --pilot-only")
    compared = any(comparison["p"] is not None for comparison in result["comparisons"])
    return Outcome(result, f"{results_text(result)}\n\nNext: open {result['report']}", 0 if compared else 1)
