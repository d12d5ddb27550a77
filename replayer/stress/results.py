"""Turns the engines' logs into periods.csv and the run's totals."""

import csv
import heapq
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tracemix.replayer.stress.periods import Period, read_events
from tracemix.replayer.stress.schedule import Schedule, Segment, think_time_s
from tracemix.traces.outputs import whole_file

_BYTES = ("net_send_bytes", "net_recv_bytes", "file_read_bytes", "file_write_bytes")


@dataclass
class Sum:
    """All periods of a run. `loaded` is those that began within the configured duration."""

    whole: Period = field(default_factory=Period)
    loaded: Period = field(default_factory=Period)
    peak_memory_bytes: int = 0
    user_ns: int = 0
    unfinished: int = 0

    def totals(self) -> dict[str, Any]:
        row, seconds = self.whole.row(), self.whole.dur_ns / 1e9
        names = ("target", "sent", "ok", "failed", "cpu_percent")
        return {
            **{key: value for key, value in row.items() if key in names or key.endswith("_ms")},
            "unfinished": self.unfinished,
            "ok_per_s": row["ok"] / seconds if seconds else None,
            "cpu_s": self.whole.counts["cpu_ns"] / 1e9 if seconds else None,
            "peak_memory_mb": self.peak_memory_bytes / 1e6 or None,
            **{key: self.whole.counts[key] for key in _BYTES},
        }

    def queued(self, schedule: Schedule) -> dict[str, Any] | None:
        """What the users of one device did, on average."""
        if schedule.config.mode != "queued" or not self.loaded.dur_ns:
            return None
        ok, wanted, device_ns = self.whole.ok, schedule.wanted_rate, self.loaded.counts["device_ns"]
        users, response_s = self.user_ns / device_ns, ok.total / ok.count / 1e9 if ok.count else None
        think_s: float | None = (schedule.config.think or 0) / 1e9
        if wanted:
            think_s = None if response_s is None else think_time_s(users, wanted, response_s)
        return {
            "users": users,
            "response_s": response_s,
            "think_s": think_s,
            "wanted_per_s": wanted,
            "reached_per_s": self.loaded.counts["sent"] * 1e9 / device_ns,
        }


def write_periods(path: Path, logs: Sequence[Path], schedule: Schedule) -> Sum:
    """Write the periods of these logs, merged, and add them up. Memory does not grow with the run's length."""
    config, total = schedule.config, Sum()

    def periods_of(log: Path) -> Iterator[Period]:
        outstanding = 0
        for period in _without_stub(_read_periods(log), config.interval_ns):
            loaded_ns = max(0, min(period.end_ns, config.duration) - period.t_ns)
            period.counts["device_ns"] = loaded_ns
            total.user_ns += period.gauges["users"] * loaded_ns
            outstanding = period.outstanding
            yield period
        total.unfinished += outstanding

    with whole_file(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(Period().row()), lineterminator="\n")
        writer.writeheader()
        for period in _merged(map(periods_of, logs)):
            writer.writerow(period.row())
            total.whole.extend(period)
            total.peak_memory_bytes = max(total.peak_memory_bytes, period.gauges["memory_bytes"])
            if period.t_ns < config.duration:
                total.loaded.extend(Period(period.t_ns, period.dur_ns, period.counts))
    return total


def read_changes(log: Path, planned: Sequence[Segment]) -> list[Segment]:
    """The changes of level that held in the end. As in the engine, each replaces those planned for later."""
    changes = list(planned)
    for event in read_events(log, "change"):
        at = event["t_ns"]
        changes = [*(change for change in changes if change[0] < at), (at, event["level"])]
        if event["hold_ns"]:
            changes.append((at + event["hold_ns"], 0))
    return changes


def _read_periods(log: Path) -> Iterator[Period]:
    return map(Period.of, read_events(log, "period"))


def _without_stub(periods: Iterable[Period], interval_ns: int) -> Iterator[Period]:
    """The last few sequences end a moment after the load. That moment joins the period before."""
    held = None
    for period in periods:
        if held is not None and period.dur_ns * 10 <= interval_ns and not period.counts["target"]:
            held.extend(period)
            continue
        if held is not None:
            yield held
        held = period
    if held is not None:
        yield held


def _merged(devices: Iterable[Iterator[Period]]) -> Iterator[Period]:
    for _, (first, *others) in itertools.groupby(heapq.merge(*devices, key=_start), _start):
        for other in others:
            first.merge(other)
        yield first


def _start(period: Period) -> int:
    return period.t_ns
