"""Turn existing recordings, or a CSV file, into a trace.

Reads Perfetto traces, pcap and pcapng, HAR, strace and MobiGen logs, batterystats, bug reports, and the logs of
dumpsys power and location. The format is recognised from the content. Files of one recording merge into one trace.
"""

import textwrap
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import tracemix
from tracemix.commands import Outcome, add_output, quoted


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="a recording, or a folder, zip or gzip")
    add_output(parser, "TRACE", "the trace to write")
    parser.add_argument("--app", action="append", metavar="NAME|UID", help="keep only this app; may be repeated")
    parser.add_argument("--keep-names", action="store_true", help="keep real paths, addresses and tags as labels")
    parser.add_argument(
        "--phone-address", action="append", metavar="IP", help="the phone's address in a capture; may be repeated"
    )
    parser.add_argument("--utc-offset", metavar="+HH:MM", help="the phone's time zone, to merge local times with UTC")


def run(args: Namespace) -> Outcome:
    from tracemix.recorder.formats.apps import apps_in
    from tracemix.traces.totals import totals
    from tracemix.traces.units import counted, format_duration

    trace = tracemix.import_files(
        args.files,
        args.output,
        app=args.app,
        keep_names=args.keep_names,
        phone_address=args.phone_address,
        utc_offset=args.utc_offset,
        force=args.force,
    )
    apps = list(apps_in(trace))
    read = trace.meta.details.get("imported", [])
    data = {
        "output": args.output,
        "actions": len(trace),
        "duration_s": trace.meta.duration_ns / 1e9,
        "apps": apps,
        "totals": totals(trace),
        "imported": read,
        "notes": trace.meta.notes,
    }
    more = f" and {len(apps) - 5} more (--app keeps one)" if len(apps) > 5 else ""
    lines = [
        *map(_describe, read),
        *(f"Note: {note}" for note in trace.meta.notes),
        f"Recorded: {', '.join(trace.meta.sources) or 'nothing'}",
        f"Apps: {', '.join(apps[:5]) or 'none'}{more}",
        f"Wrote {args.output}: {counted(len(trace), 'action')} in {format_duration(trace.meta.duration_ns)}.",
        f"Next: tracemix info {quoted(args.output)}",
    ]
    return Outcome(data, "\n".join(lines))


def _describe(source: dict[str, Any]) -> str:
    figures = ", ".join(f"{name}={round(value, 6)}" for name, value in source["figures"].items())
    heading = f"Read {source['format']}: {source['understood']:,} {source['unit']}"
    return "\n".join([heading, *textwrap.wrap(figures, 110, initial_indent="  ", subsequent_indent="  ")])
