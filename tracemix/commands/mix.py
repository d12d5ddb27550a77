"""Mix traces into a cocktail that follows a usage profile."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import tracemix
from tracemix.commands import Outcome, add_output, quoted


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "profile",
        metavar="PROFILE",
        help="a YAML file, a ready profile (standby, light, heavy), a cocktail to mix again, or an app model",
    )
    add_output(parser, "TRACE", "the cocktail to write")
    parser.add_argument("--duration", help="in place of the profile's, such as 10min; phases keep their proportions")
    parser.add_argument("--seed", type=int, help="in place of the profile's")
    parser.add_argument("--plot", type=Path, metavar="X.png", help="also draw asked against achieved")


def run(args: Namespace) -> Outcome:
    from tracemix.traces.file import trace_hash
    from tracemix.traces.units import counted, format_duration

    options = {"force": args.force, "duration": args.duration, "seed": args.seed, "figure": args.plot}
    cocktail = tracemix.mix(args.profile, args.output, **options)
    meta = cocktail.meta
    data = {
        "output": args.output,
        "sha256": trace_hash(cocktail),
        "actions": len(cocktail),
        "duration_s": meta.duration_ns / 1e9,
        "cpu_speed": meta.cpu_speed,
        "notes": meta.notes,
        **meta.details,
    }
    lines = [
        *_table(meta.details["figures"]),
        "",
        f"Wrote {args.output}: {counted(len(cocktail), 'action')} in {format_duration(meta.duration_ns)}.",
        f"Next: tracemix replay {quoted(args.output)} -o RUN",
    ]
    return Outcome(data, "\n".join(lines))


def _table(figures: list[dict[str, Any]]) -> list[str]:
    from tracemix.analysis.text import Table, as_text
    from tracemix.traces.units import format_duration

    def shown(value: float, unit: str) -> str:
        return format_duration(value * 1e9) if unit == "s" else f"{value:.1f}%" if unit == "%" else f"{value:,.2f}/h"

    names = ["phase", "app", "key"] if any(figure["phase"] for figure in figures) else ["app", "key"]
    rows = [
        [*(f[name] for name in names), shown(f["asked"], f["unit"]), shown(f["achieved"], f["unit"])] for f in figures
    ]
    header, *lines = as_text(Table([*names, "asked", "achieved"], rows, len(names))).split("\n", len(rows))
    return [
        header,
        *(line + ("" if f["met"] else f"  not met: {f['why']}") for line, f in zip(lines, figures, strict=True)),
    ]
