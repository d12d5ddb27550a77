"""`doctor --self-test`: replays every kind of action on a phone, and compares the phone's own accounts with it."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from tracemix.api.findings import Finding
from tracemix.api.replay import replay
from tracemix.traces.payload import as_payload
from tracemix.traces.run import Run
from tracemix.traces.table import BYTE_KINDS, KINDS, STATE_KINDS, Meta, Source, Trace, make_trace, sources_for
from tracemix.traces.totals import totals
from tracemix.traces.units import MILLISECOND, SECOND, format_bytes, format_duration

LENGTH_NS = 60 * SECOND
MOST_LATE_MS = 50

_AREA = "self-test"
# The phone's accounts also hold the app's own work, and some count in whole seconds.
_LEAST, _MOST, _STATE_SLACK_S = 0.85, 1.3, 2.0
_CHECKED = ("cpu", "file_read", "file_write", "file_sync", "net_send", "net_recv", *STATE_KINDS)
_MB = 1_000_000
_REPORT = "Repeat it with the phone left alone. If it stays, report this output as a bug"


def workload(length_ns: int, *, network: bool) -> Trace:
    """Quiet at both ends, so that slow samples hold nothing else, and before the states, which need an alarm."""
    unit = length_ns // 60
    rows: list[tuple[float, float, str, str, int]] = []
    rows += [(6 + step * 0.3, 0.25, "cpu", "", unit // 4) for step in range(40)]
    for start, file in ((19, "data/f1"), (21, "external/f2")):
        kinds = ["file_open", *["file_write"] * 5, "file_sync", "file_close", "file_open", "file_read", "file_close"]
        for step, kind in enumerate([*kinds, "file_delete"]):
            rows.append((start + step * 0.1, 0, kind, file, 2 * _MB * (kind in ("file_write", "file_read"))))
    if network:
        rows += [(23, 0, "net_connect", "tcp/c1", 0), (23.1, 0, "net_send", "tcp/c1", 2 * _MB)]
        rows += [(23.2, 0, "net_recv", "tcp/c1", 4 * _MB), (23.3, 0, "net_close", "tcp/c1", 0)]
        rows += [(26, 0, "net_send", "udp/c2", 500), (26.1, 0, "net_recv", "udp/c2", 500)]
    rows += [(34, 8, "wakelock", "partial/w1", 0), (34, 8, "location", "gps/l1", SECOND)]
    rows += [(34, 8, "sensor", "accelerometer/s1", 200 * MILLISECOND), (34, 8, "ble_scan", "balanced/b1", 0)]
    rows += [(44, 8, "screen", "", 100), (44, 8, "foreground", "", 0), (45, 6, "frames", "", 6 * 30 * unit // SECOND)]
    table = pd.DataFrame(rows, columns=["t_ns", "dur_ns", "kind", "resource", "amount"])
    table[["t_ns", "dur_ns"]] = (table[["t_ns", "dur_ns"]] * unit).round()
    return make_trace(table, Meta(length_ns, sources_for(KINDS, Source("self-test"))))


def self_test(serial: str, host: str | None, network: str | None, *, has_route: bool) -> Iterator[Finding]:
    planned = workload(LENGTH_NS, network=has_route)
    host, network = (host, network) if has_route else (None, None)
    with tempfile.TemporaryDirectory() as folder:
        run = replay(planned, Path(folder, "run"), device=serial, record=True, report=False, host=host, network=network)
        if run.summary["status"] == "stopped":
            raise KeyboardInterrupt
        yield from judge(planned, run)


def judge(planned: Trace, run: Run) -> Iterator[Finding]:
    summary = run.summary
    if run.ok:
        yield Finding(_AREA, "run", "ok", f"{len(planned)} actions, no failures")
    else:
        yield Finding(_AREA, "run", "failed", "; ".join(summary["failures"]["reasons"]), _REPORT)
    late_ms = summary["anchor_lateness"]["max_ms"] or 0
    timing = Finding(_AREA, "timing", "ok", f"anchors were at most {late_ms:.1f} ms late")
    remedy = "Close other apps, and exempt tracemix from the maker's battery manager"
    yield timing if late_ms <= MOST_LATE_MS else timing._replace(status="limited", remedy=remedy)
    wanted = totals(planned)
    seen = totals(as_payload(run.observed)) if run.observed is not None else {}
    for kind in (kind for kind in _CHECKED if wanted[kind]["count"]):
        if kind in summary["not_exercised"]:
            yield Finding(_AREA, kind, "gap", "not exercised", "See the replay findings above")
        elif seen.get(kind, {}).get("count") is None:
            yield Finding(_AREA, kind, "unchecked", "replayed, but the phone keeps no account of it")
        else:
            yield _compare(kind, wanted[kind], seen[kind], summary)


def _compare(kind: str, wanted: Mapping[str, Any], seen: Mapping[str, Any], summary: Mapping[str, Any]) -> Finding:
    if kind in STATE_KINDS and kind != "frames":
        own_s = summary["engine"].get("own_lock_s", 0) if kind == "wakelock" else 0
        plan, account = wanted["seconds"], seen["seconds"]
        least, most = max(plan / 2, plan - _STATE_SLACK_S), plan + _STATE_SLACK_S + own_s
        texts = [format_duration(value * SECOND) for value in (plan, account)]
    else:
        measure = "count" if kind == "file_sync" else "amount"
        plan, account = wanted[measure], seen[measure]
        # The same work takes longer on a slower core, and only some accounts correct for that.
        took = summary["totals"][kind][measure] if kind == "cpu" else plan
        least, most = _LEAST * min(plan, took), _MOST * max(plan, took) + 4 * (kind == "file_sync")
        show: Callable[[float], str] = format_duration if kind == "cpu" else format_bytes if kind in BYTE_KINDS else str
        texts = [show(value) for value in (plan, account)]
    detail = f"planned {texts[0]}, the phone counted {texts[1]}"
    return (
        Finding(_AREA, kind, "ok", detail)
        if least <= account <= most
        else Finding(_AREA, kind, "failed", detail, _REPORT)
    )
