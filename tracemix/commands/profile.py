"""Write a usage profile from a phone's battery history."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import tracemix
from tracemix.commands import Outcome, add_output, quoted


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "history",
        nargs="?",
        type=Path,
        metavar="FILE",
        help="a batterystats dump or a bug report; default: read the attached phone",
    )
    add_output(parser, "PROFILE.yaml", "the profile to write")
    parser.add_argument("--device", metavar="SERIAL", help="the phone to read; default: the one attached")


def run(args: Namespace) -> Outcome:
    from tracemix.analysis.text import Table, as_text
    from tracemix.traces.units import counted

    result = tracemix.profile(args.history, args.output, device=args.device, force=args.force)
    values = result["profile"]
    rows = [[app.get(key, "") for key in ("name", "trace", "share", "visit", "background")] for app in values["apps"]]
    lines = [
        f"In {values['duration']} the screen was on for {values['screen_on']}, "
        f"in {counted(result['measured']['sessions'], 'session')}.",
        "",
        as_text(Table(["app", "stand-in", "share", "visit", "background"], rows, 2)),
        "",
        *result["notes"],
        f"Wrote {args.output}. Library workloads stand in for the apps: put your own recordings in their place.",
        f"Next: tracemix mix {quoted(args.output)} --duration 1h -o TRACE",
    ]
    return Outcome({"output": args.output, **result}, "\n".join(lines))
