"""List the bundled traces and the ready profiles."""

from argparse import ArgumentParser, Namespace
from typing import Any

import tracemix
from tracemix.commands import Outcome


def add_arguments(parser: ArgumentParser) -> None:
    pass


def run(args: Namespace) -> Outcome:
    found = tracemix.library()
    lines = [
        "Traces. These are desktop programs that a script used, not phone apps.",
        *(line for trace in found["traces"] for line in _describe(trace)),
        "",
        "Profiles",
        *(f"  {profile['name']:<11}{profile['description']}" for profile in found["profiles"]),
        "",
        "Next: tracemix info maps, or tracemix mix light --duration 10min -o cocktail.parquet",
    ]
    return Outcome(found, "\n".join(lines))


def _describe(trace: dict[str, Any]) -> list[str]:
    spans = [f"{trace[f'{state}_s']:g} s {state}" for state in ("foreground", "background") if trace[f"{state}_s"]]
    details = [trace["origin"]]
    if trace["added_by_script"]:
        details.append(f"Added by script: {', '.join(trace['added_by_script'])}")
    return [f"  {trace['name']:<11}{trace['description']} ({', '.join(spans)})", *(f"{'':<13}{d}" for d in details)]
