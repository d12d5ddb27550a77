"""A stress run's figures in words and tables, for its report and for the terminal."""

from collections.abc import Mapping
from typing import Any

from tracemix.analysis.text import Table, as_text
from tracemix.traces.units import counted

Summary = Mapping[str, Any]

_REASONS = {
    "timeout": "timed out",
    "not_started": "could not start in time",
    "network": "lost their connection",
    "file": "met a file error",
}


def number(value: float | None) -> str:
    return "–" if value is None else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def headline(summary: Summary) -> list[str]:
    """What the run found, a sentence or two at a time."""
    totals = summary["totals"]
    due = "" if totals["target"] is None else f" of a target of {totals['target']:,}"
    lines = [
        f"Sent {counted(totals['sent'], 'sequence')}{due} in {number(summary['duration_s'])} s: "
        f"{totals['ok']:,} ok ({number(totals['ok_per_s'])} a second) and {totals['failed']:,} failed."
    ]
    if reasons := [f"{count:,} {_REASONS[key]}" for key, count in summary["failures"]["by_kind"].items() if count]:
        lines.append(f"Of the failures, {', '.join(reasons)}.")
    if (late_s := summary["duration_s"] - summary["load_s"]) > 0.01 * summary["load_s"]:
        lines.append(f"The load lasted {number(summary['load_s'])} s, and the last sequence {number(late_s)} s more.")
    if totals["unfinished"]:
        lines.append(f"{totals['unfinished']:,} were still outstanding at the end.")
    if (queued := summary.get("queued")) and queued["wanted_per_s"] and queued["think_s"] is not None:
        lines.append(
            f"For {number(queued['wanted_per_s'])} a second from {number(queued['users'])} users with a response time "
            f"of {number(queued['response_s'])} s, the think time is {queued['think_s']:.4g} s. "
            f"They reached {number(queued['reached_per_s'])} a second."
        )
    return [*([limit_sentence(summary["limit"])] if summary.get("limit") else []), *lines]


def limit_sentence(limit: Summary) -> str:
    bar = f"a p99 delay of {number(limit['p99_ms'])} ms with {100 * limit['failure_share']:g}% failures at most"
    if limit["rate"] is None:
        text = f"No rate that was tried kept {bar}."
    elif limit["failed_at"] is None or not limit["complete"]:
        text = f"The limit is at least {number(limit['rate'])} a second, for {bar}."
    else:
        text = f"The limit is {number(limit['rate'])} a second, for {bar}."
    if limit["resource"]:
        text += f" At {number(limit['failed_at'])}, what gave way was {limit['explanation']}."
    return text if limit["complete"] else f"{text} The search did not finish."


def delay_table(totals: Summary) -> Table:
    rows = [
        [title, f"{totals[key]:,}", *(number(totals[f"{key}_{name}_ms"]) for name in ("min", "mean", "p99", "max"))]
        for key, title in (("ok", "Successes"), ("failed", "Failures"))
        if totals[key]
    ]
    return Table(["Delay (ms)", "Count", "Minimum", "Mean", "p99", "Maximum"], rows)


def device_table(summary: Summary) -> Table:
    keys = ("sent", "ok", "failed", "ok_mean_ms", "ok_p99_ms", "cpu_percent", "peak_memory_mb")
    rows = [
        [device["name"], device["status"], *(number(device["totals"][key]) for key in keys), _host_cpu(device)]
        for device in summary["devices"]
    ]
    header = ["Device", "Status", "Sent", "OK", "Failed", "Mean ms", "p99 ms", "Engine CPU %", "Peak MB", "Host CPU %"]
    return Table(header, rows, text_columns=2)


def trial_table(limit: Summary) -> Table:
    rows = [
        [
            "kept" if trial["kept"] else "missed",
            *(number(trial[key]) for key in ("rate", "p99_ms")),
            number(100 * trial["failure_share"]),
            *(number(round(trial[f"{part}_ms"], 3)) for part in ("start", "cpu", "file", "net")),
            number(None if trial["host_busy"] is None else 100 * trial["host_busy"]),
        ]
        for trial in limit["trials"]
    ]
    return Table(
        ["Bar", "Rate", "p99 ms", "Failed %", "Start ms", "CPU ms", "File ms", "Network ms", "Host busy %"], rows
    )


def stress_text(summary: Summary) -> str:
    tables = [delay_table(summary["totals"]), device_table(summary)]
    words = "\n".join([*headline(summary), *summary["warnings"]])
    return "\n\n".join([words, *(as_text(table) for table in tables if table.rows)])


def _host_cpu(device: Summary) -> str:
    host = device.get("host") or {}
    return number(100 * host["cpu_s"] / host["elapsed_s"] if host.get("elapsed_s") else None)
