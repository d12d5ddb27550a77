"""The part of `record` that is about phones."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from tracemix.commands import Outcome, quoted


def add_phone_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--duration", metavar="TIME", help="how long to record, such as 10min (default: until Ctrl-C)")
    add = parser.add_argument_group("on a phone").add_argument
    add("--device", metavar="SERIAL", help="the phone, if several are attached")
    add("--all", dest="whole_phone", action="store_true", help="record every app")
    add("--launch", action="store_true", help="start the app once the recording runs")
    add("--frida", action="store_true", help="record each call; needs root or a debuggable app")
    add("--unplugged", action="store_true", help="record without the cable; fetch the trace with tracemix collect")
    add("--include-services", action="store_true", help="add what location, push, media and download services used")
    add("--capture", type=Path, metavar="PCAP", help="take the network from this capture, read when the recording ends")
    add("--keep-raw", action="store_true", help="keep the phone's raw output, with real names, in TRACE.raw")


def run_phone(args: Namespace, packages: Sequence[str]) -> Outcome:
    from tracemix.api.record_phone import record_phone, summary_of
    from tracemix.traces.units import counted, format_duration

    names = "force device duration whole_phone launch frida unplugged include_services capture keep_names keep_raw"
    result = record_phone(packages, output=args.output, **{name: getattr(args, name) for name in names.split()})
    if isinstance(result, dict):
        return Outcome(
            result, "The phone is recording. Unplug it now, and plug it in afterwards.\nNext: tracemix collect"
        )
    lines = [
        f"Recorded {counted(len(result), 'action')} in {format_duration(result.meta.duration_ns)}.",
        *result.meta.notes,
    ]
    return Outcome(summary_of(result), "\n".join([*lines, f"Next: tracemix info {quoted(args.output)}"]))
