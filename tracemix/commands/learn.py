"""Learn a model of an app from several of its traces, to draw new traces of any length from."""

from argparse import ArgumentParser, Namespace

import tracemix
from tracemix.commands import Outcome, add_output, quoted


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("traces", nargs="+", metavar="TRACE", help="recordings of one app")
    add_output(parser, "MODEL", "the app model to write")


def run(args: Namespace) -> Outcome:
    from tracemix.mixer.model.format import episodes_of, foreground_share
    from tracemix.traces.units import counted, format_duration

    model = tracemix.learn(args.traces, args.output, force=args.force)
    episodes = episodes_of(model)
    count, states, share = len(episodes.state), len(set(episodes.state)), foreground_share(episodes)
    data = {
        "output": args.output,
        "traces": len(args.traces),
        "duration_s": model.meta.duration_ns / 1e9,
        "episodes": count,
        "states": states,
        "foreground_share": share,
        "notes": model.meta.notes,
    }
    lines = [
        *model.meta.notes,
        f"Wrote {args.output}: {counted(count, 'episode')} in {counted(states, 'state')}, "
        f"from {format_duration(model.meta.duration_ns)} of recording, {share:.0%} of it in the foreground.",
        f"Next: tracemix mix {quoted(args.output)} --duration 1h --seed 1 -o TRACE (or name it in a profile)",
    ]
    return Outcome(data, "\n".join(lines))
