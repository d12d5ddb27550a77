"""What a trace holds, in figures and in words."""

from dataclasses import asdict
from typing import Any

from tracemix.analysis.measures import ANCHOR_REASONS, CURVE_KINDS
from tracemix.analysis.text import Table, as_text
from tracemix.analysis.wording import format_amount, format_seconds, plain, remarks
from tracemix.traces.table import Trace
from tracemix.traces.totals import totals
from tracemix.traces.units import counted

INFO_COLUMNS = ("t_ns", "dur_ns", "app", "kind", "amount", "anchor")
_APPS_NAMED = 10


def describe(trace: Trace) -> dict[str, Any]:
    meta = trace.meta
    anchors = _counts(trace, "anchor")
    anchors.pop("", None)
    return {
        "duration_s": meta.duration_ns / 1e9,
        "actions": len(trace),
        "totals": totals(trace),
        "apps": _counts(trace, "app"),
        "anchors": anchors or None,
        **{key: value for key, value in asdict(meta).items() if key != "duration_ns"},
    }


def _counts(trace: Trace, column: str) -> dict[str, int]:
    return {str(name): int(count) for name, count in trace.actions[column].value_counts().items() if count}


def description_text(info: dict[str, Any]) -> str:
    apps = [app for app in info["apps"] if app]
    more = f" and {len(apps) - _APPS_NAMED} more" if len(apps) > _APPS_NAMED else ""
    facts = {
        "Origin": info["origin"],
        "Device": ", ".join(f"{key} {plain(value)}" for key, value in info["device"].items()),
        "Apps": ", ".join(apps[:_APPS_NAMED]) + more,
        "CPU speed": ", ".join(f"{speed:,.0f}/s on {runtime}" for runtime, speed in info["cpu_speed"].items()),
        "Anchors": ", ".join(f"{ANCHOR_REASONS[name]} ({count:,})" for name, count in (info["anchors"] or {}).items()),
    }
    kinds = info["totals"]
    absent = {
        "Recorded, but none": ", ".join(kind for kind, total in kinds.items() if total["count"] == 0),
        "Not recorded": ", ".join(kind for kind, total in kinds.items() if total["count"] is None),
    }
    rows = [_row(kind, total, info["sources"][kind]) for kind, total in kinds.items() if total["count"]]
    lines = [
        f"{counted(info['actions'], 'action')} in {format_seconds(info['duration_s'])}",
        *(f"{name}: {value}" for name, value in facts.items() if value),
        "",
        *([as_text(Table(["Kind", "Source", "Count", "Amount", "Time"], rows, 2)), ""] if rows else []),
        *(f"{name}: {value}" for name, value in absent.items() if value),
    ]
    return "\n".join([*lines, remarks(info)]).rstrip()


def _row(kind: str, total: dict[str, Any], source: dict[str, str]) -> list[str]:
    traits = ["sampled"] * (source["quality"] == "sampled") + ["IP bytes"] * (source["bytes"] == "ip")
    amount = format_amount(kind, total["amount"]) if kind in (*CURVE_KINDS, "frames") else ""
    seconds = format_seconds(total["seconds"]) if total["seconds"] else ""
    return [kind, ", ".join([source["name"], *traits]), f"{total['count']:,}", amount, seconds]
