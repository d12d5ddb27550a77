"""What the commands that run the engine share: where it runs, and how a run reads in the terminal."""

from argparse import ArgumentParser
from typing import TYPE_CHECKING, Any

from tracemix.commands import Outcome

if TYPE_CHECKING:
    from tracemix.traces.run import Run

EXIT_CODES = {"ok": 0, "running": 0, "failed": 1, "stopped": 130}


def add_placement(parser: ArgumentParser, *, several: bool = False) -> None:
    parser.add_argument(
        "--device",
        action="append" if several else "store",
        metavar="SERIAL|local",
        help="default: the one attached phone" + "; repeat it for several at once" * several,
    )
    parser.add_argument("--host", metavar="ADDRESS", help="use a `tracemix host`, with its secret in TRACEMIX_SECRET")
    parser.add_argument("--network", metavar="wifi|cellular", help="bind a phone's traffic to this network")
    parser.add_argument("--adb-reverse", action="store_true", help="send a phone's TCP through adb, not its radio")
    parser.add_argument("--scratch", metavar="DIR", help="where this computer keeps the dummy files; default: in RUN")


def run_outcome(run: "Run") -> Outcome:
    from tracemix.traces.units import counted

    summary = run.summary
    data = {"output": str(run.folder), **summary}
    if summary["status"] == "running":
        return Outcome(data, "The run goes on without this command. When the phone is back: tracemix collect")
    lines = [_verdict(summary)]
    if summary["lateness"]["p99_ms"] is not None:
        lines.append(
            "Lateness: median {p50_ms:.3f} ms, p99 {p99_ms:.3f} ms, most {max_ms:.3f} ms.".format(**summary["lateness"])
        )
    if summary["network"]["padding_bytes"]:
        lines.append(f"Tag padding: {counted(summary['network']['padding_bytes'], 'byte')}.")
    lines += [
        f"Failed: {reason}" + (f" ({n:,} times)" if n > 1 else "")
        for reason, n in summary["failures"]["reasons"].items()
    ]
    lines += summary["notes"]
    if "fidelity" in summary:
        from tracemix.analysis.fidelity_tables import comparison_text

        lines += ["", comparison_text(summary["fidelity"]), "", f"Next: open {run.folder / 'report.html'}"]
    return Outcome(data, "\n".join(lines), EXIT_CODES[summary["status"]])


def stress_outcome(run: "Run") -> Outcome:
    from tracemix.analysis.stress_tables import stress_text

    text = f"{stress_text(run.summary)}\n\nNext: open {run.folder / 'report.html'}"
    return Outcome({"output": str(run.folder), **run.summary}, text, EXIT_CODES[run.summary["status"]])


def _verdict(summary: dict[str, Any]) -> str:
    from tracemix.traces.units import counted, format_duration

    length = format_duration(summary["duration_s"] * 1e9)
    count = sum(total["count"] or 0 for total in summary["totals"].values())
    done = counted(count, "action")
    if summary["status"] == "stopped":
        return f"Stopped after {length} and {done}. The results are partial."
    failures = summary["failures"]["count"]
    ending = f"The run FAILED, with {counted(failures, 'failure')}." if failures else "No failures."
    return f"Replayed {done} in {length}. {ending}"
