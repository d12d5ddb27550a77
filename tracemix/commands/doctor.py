"""Say what this computer and a phone can record, replay and measure."""

import itertools
import textwrap
from argparse import ArgumentParser, Namespace
from typing import Any

import tracemix
from tracemix.commands import Outcome

_WIDTH = 100


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--device", metavar="SERIAL|local", help="default: the one attached phone")
    parser.add_argument("--self-test", action="store_true", help="replay every action on the phone; about a minute")
    parser.add_argument("--host", metavar="ADDRESS", help="test the way to this `tracemix host`")
    parser.add_argument("--network", metavar="wifi|cellular", help="test the way over this network")


def run(args: Namespace) -> Outcome:
    result = tracemix.doctor(device=args.device, self_test=args.self_test, host=args.host, network=args.network)
    lines = []
    for area, found in itertools.groupby(result["findings"], key=lambda finding: finding["area"]):
        lines += [area.capitalize(), *(line for finding in found for line in _lines(finding)), ""]
    if result["phone"] is None:
        code, command = 0 if result["ok"] else 2, "demo"
    else:
        code, command = int(not result["ok"]), "replay TRACE -o RUN" if args.self_test else "doctor --self-test"
    return Outcome(result, "\n".join([*lines, f"Next: tracemix {command}"]), code)


def _lines(finding: dict[str, Any]) -> list[str]:
    def wrapped(text: str, start: str) -> list[str]:
        indents: dict[str, Any] = {"initial_indent": f"  {start:10}", "subsequent_indent": " " * 12}
        return textwrap.wrap(text, _WIDTH, break_on_hyphens=False, **indents)

    status = "FAILED" if finding["status"] == "failed" else finding["status"]
    lines = wrapped(": ".join(filter(None, (finding["name"], finding["detail"]))), status)
    return lines + wrapped(f"-> {finding['remedy']}" if finding["remedy"] else "", "")
