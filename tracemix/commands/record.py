"""Record an app on a phone, or a program on this computer.

For an app: tracemix record PACKAGE -o TRACE. For a program: tracemix record -o TRACE -- COMMAND...
"""

import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

import tracemix
from tracemix.commands import Outcome, add_output, quoted
from tracemix.commands._record_phone import add_phone_arguments, run_phone
from tracemix.errors import UserError


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s PACKAGE... -o TRACE [options]\n       %(prog)s -o TRACE [options] -- COMMAND..."
    parser.add_argument("packages", nargs="*", metavar="PACKAGE", help="an app on the phone, such as com.example.maps")
    add_output(parser, "TRACE", "the trace to write")
    parser.add_argument("--keep-names", action="store_true", help="keep real paths and addresses, for your own use")
    add_phone_arguments(parser)
    _split_off_command(parser)


def _split_off_command(parser: ArgumentParser) -> None:
    """Put the words after -- into `command`. argparse would drop the -- and take them for packages."""
    parse = parser.parse_known_args

    def parse_options(words: Sequence[str], namespace: Any = None) -> tuple[Namespace, list[str]]:
        split = words.index("--") if "--" in words else len(words)
        args, unknown = parse(words[:split], namespace)
        args.command = list(words[split + 1 :]) if split < len(words) else None
        return args, unknown

    parser.parse_known_args = parse_options  # type: ignore[method-assign, assignment]


def run(args: Namespace) -> Outcome:
    if args.command is None:
        return run_phone(args, args.packages)
    _check_program_options(args)
    from tracemix.traces.totals import totals
    from tracemix.traces.units import counted, format_duration

    trace = tracemix.record(
        args.command, output=args.output, force=args.force, keep_names=args.keep_names, duration=args.duration
    )
    # Standard output belongs to the program.
    logging.getLogger("tracemix").info(
        f"Recorded {counted(len(trace), 'action')} in {format_duration(trace.meta.duration_ns)}.\n"
        f"Next: tracemix info {quoted(args.output)}"
    )
    if args.json:
        print()  # the program's last line may lack its end
    data = {"output": args.output, "actions": len(trace), "duration_s": trace.meta.duration_ns / 1e9}
    data |= {"totals": totals(trace), "notes": trace.meta.notes, **trace.meta.details}
    # Ending the program on time is what --duration asks for, not a failure.
    return Outcome(data, "", 0 if args.duration and data["interrupted"] else data["exit_code"])


def _check_program_options(args: Namespace) -> None:
    if not args.command:
        raise UserError("There is no command after --", "For example: tracemix record -o ls.parquet -- ls -R")
    if args.packages:
        raise UserError(f"'{args.packages[0]}' stands before --", "Name either apps, or a command after --.")
    phone = ArgumentParser()
    add_phone_arguments(phone)
    for name, default in vars(phone.parse_args([])).items():
        if name != "duration" and getattr(args, name) != default:
            raise UserError(f"The option for '{name}' applies to phones only", "Leave it out to record a command.")
