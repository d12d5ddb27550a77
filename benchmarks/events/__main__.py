"""Records the scripted apps, sweeps N on the tuning apps, and scores detection on the held-out ones. Needs root."""

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.events.score import detected, figures, outcomes, plain_rule
from benchmarks.events.takes import takes
from benchmarks.harness import enter_own_network, report
from tracemix.traces.events import Rules
from tracemix.traces.table import Trace
from tracemix.traces.units import SECOND

SILENCES_S = (0.25, 0.5, 1, 2, 3, 5, 10, 20)
TUNING_SEEDS = {"tuning": (1, 2, 3), "tuning_2": (11, 12, 13), "tuning_3": (21, 22, 23)}
LOGGED = ("alarm", "job", "foreground", "screen")


def sweep(traces: list[Trace]) -> None:
    rows = []
    for seconds in SILENCES_S:
        rules = replace(Rules(), silence_ns=int(seconds * SECOND))
        plain = figures(outcomes(traces, plain_rule, rules))
        pushes = {f"plain rule: {name}": value for name, value in plain.items() if name.startswith("push")}
        rows.append({"N (s)": seconds, **figures(outcomes(traces, detected, rules)), **pushes})
    report("events_sweep", rows)


def score(traces: list[Trace]) -> None:
    pairs = outcomes(traces, detected, Rules())
    rows = [{"held-out apps": app, **figures(own)} for app, own in pairs.groupby("app")]
    rows += [
        {"held-out apps": "all", **figures(pairs)},
        {"held-out apps": "all, without the events that Android logs", **figures(pairs[~pairs["truth"].isin(LOGGED)])},
        {"held-out apps": "all, by the plain rule alone", **figures(outcomes(traces, plain_rule, Rules()))},
    ]
    report("events", rows)
    reasons = pairs.replace({"truth": {"": "no event"}, "found": {"": "missed"}}).groupby("truth")["found"]
    report("events_reasons", [{"true event": kind, **found.value_counts().to_dict()} for kind, found in reasons])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.events", description=__doc__)
    parser.add_argument("--seconds", type=float, default=70, help="how long each app runs")
    parser.add_argument("--seeds", type=int, nargs="+", default=[41, 42, 43, 44], help="for the held-out apps")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the recordings there, and use them again")
    parser.add_argument("--only", choices=("sweep", "score"))
    args = parser.parse_args()
    enter_own_network()
    with TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        if args.only != "score":
            sweep([one for group in TUNING_SEEDS for one in takes(group, TUNING_SEEDS[group], args.seconds, folder)])
        if args.only != "sweep":
            score(takes("held_out", args.seeds, args.seconds, folder))


main()
