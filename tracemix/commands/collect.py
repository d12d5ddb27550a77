"""Fetch an unplugged or interrupted run or recording from a phone, or finish a killed run in its folder."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import tracemix
from tracemix.commands import Outcome, add_output, quoted
from tracemix.commands._runs import run_outcome, stress_outcome


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", nargs="?", metavar="RUN", help="a run that a kill or a full disk cut short")
    parser.add_argument("--device", metavar="SERIAL", help="the phone, if several are attached")
    add_output(parser, "PATH", "put the oldest result here, not where its own command named", required=False)
    parser.add_argument("--discard", action="store_true", help="end and delete what waits, and put the phone back")


def run(args: Namespace) -> Outcome:
    result = tracemix.collect(args.run, device=args.device, output=args.output, force=args.force, discard=args.discard)
    outcomes = [_outcome(each) for each in result["collected"]]
    lines = [each.text for each in outcomes]
    lines += [f"Discarded the {each['kind']} for {each['output']}." for each in result["discarded"]]
    code = max((each.code for each in outcomes), default=0)
    return Outcome(result, "\n\n".join(lines) or "The phone holds nothing to collect.", code)


def _outcome(collected: dict[str, Any]) -> Outcome:
    from tracemix.traces.run import Run
    from tracemix.traces.units import counted

    if collected["kind"] != "recording":
        outcome = stress_outcome if collected["kind"] == "stress" else run_outcome
        return outcome(Run(Path(collected["output"]), collected))
    lines = [f"Recorded {counted(collected['actions'], 'action')}.", *collected["notes"]]
    return Outcome(collected, "\n".join([*lines, f"Next: tracemix info {quoted(collected['output'])}"]))
