"""Give the joules of a run or of a meter's log, or estimate them for a trace."""

from argparse import ArgumentParser, Namespace

import tracemix
from tracemix.commands import Outcome, add_output

_OPTIONS = "meter log power_profile start end units columns voltage offset max_gap allow_plugged network force"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="RUN|FILE", help="a run, a meter's log, a Perfetto trace, or a trace")
    add_output(parser, "DIR|X.png", "a folder for the report, or the plot alone", required=False)
    parser.add_argument("--meter", choices=("log", "gauge", "rails", "estimate"), help="use this meter alone")
    parser.add_argument("--start", metavar="TIME", help="count from here, such as 10s (default: time zero)")
    parser.add_argument("--end", metavar="TIME", help="count until here (default: the end)")
    parser.add_argument("--voltage", type=float, metavar="V", help="for a log of current alone, or an estimate")
    log = parser.add_argument_group("an outside meter")
    log.add_argument("--log", metavar="FILE", help="its log of this run, which was replayed with --pulse")
    log.add_argument("--units", metavar="time=ms,current=mA", help="units that the log's header does not state")
    log.add_argument("--column", dest="columns", action="append", default=[], metavar="NAME", help="a column to use")
    log.add_argument("--offset", type=float, metavar="SECONDS", help="the log's time at time zero, in place of pulses")
    log.add_argument("--max-gap", metavar="TIME", help="bridge gaps in the log up to this length")
    log.add_argument("--allow-plugged", action="store_true", help="the meter sees all power, even with a cable in")
    estimate = parser.add_argument_group("an estimate")
    estimate.add_argument("--power-profile", metavar="XML", help="the phone's power_profile.xml")
    estimate.add_argument("--network", choices=("wifi", "cellular"), help="the radio (default: the run's, else wifi)")


def run(args: Namespace) -> Outcome:
    from tracemix.analysis.energy.words import energy_text

    result = tracemix.energy(args.source, args.output, **{name: getattr(args, name) for name in _OPTIONS.split()})
    following = f"open {result['report']}" if args.output else "add -o DIR for a report with the plot of power"
    return Outcome(result, f"{energy_text(result)}\nNext: {following}")
