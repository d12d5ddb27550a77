"""The statistics of a period, as an engine reports them, and their sums over time and over devices."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# As in the engine's Delays: 64 buckets for each power of two, so a bucket's middle is within 0.8% of its values.
_SUB_BITS = 6

REASONS = ("timeout", "not_started", "network", "file")
PARTS = ("start", "cpu", "file", "net")


@dataclass
class Delays:
    """A histogram of delays in nanoseconds."""

    count: int = 0
    total: float = 0
    least: float = math.inf
    most: float = 0
    buckets: Counter[int] = field(default_factory=Counter)

    @classmethod
    def of(cls, record: Mapping[str, Any]) -> "Delays":
        pairs = record["buckets"]
        buckets = Counter(dict(zip(pairs[::2], pairs[1::2], strict=True)))
        return cls(record["count"], record["total"], record["least"], record["most"], buckets) if pairs else cls()

    def add(self, other: "Delays") -> None:
        self.count += other.count
        self.total += other.total
        self.least, self.most = min(self.least, other.least), max(self.most, other.most)
        self.buckets.update(other.buckets)

    def percentile(self, share: float) -> float:
        """The delay that `share` of all were within."""
        above = self.count - math.ceil(share * self.count)
        if above == 0:
            return self.most
        for bucket in sorted(self.buckets, reverse=True):
            above -= self.buckets[bucket]
            if above < 0:
                break
        return min(self.most, max(self.least, _middle(bucket)))

    def figures(self, prefix: str) -> dict[str, float | None]:
        """Minimum, mean, p99 and maximum in milliseconds, or None where there is no delay."""
        names = [f"{prefix}_{name}_ms" for name in ("min", "mean", "p99", "max")]
        if not self.count:
            return dict.fromkeys(names)
        values = (self.least, self.total / self.count, self.percentile(0.99), self.most)
        return {name: round(value / 1e6, 6) for name, value in zip(names, values, strict=True)}


def _middle(bucket: int) -> float:
    shift = max(0, (bucket >> _SUB_BITS) - 1)
    return ((bucket - (shift << _SUB_BITS)) << shift) + ((1 << shift) - 1) / 2


@dataclass
class Period:
    """`counts` add up over time. `gauges` are read at the period's end. Both add up over devices."""

    t_ns: int = 0
    dur_ns: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    gauges: Counter[str] = field(default_factory=Counter)
    ok: Delays = field(default_factory=Delays)
    failed: Delays = field(default_factory=Delays)

    @classmethod
    def of(cls, record: Mapping[str, Any]) -> "Period":
        counts, gauges = Counter(record["counts"]), Counter({**record["gauges"], "devices": 1})
        ok, failed = Delays.of(record["ok"]), Delays.of(record["failed"])
        return cls(record["t_ns"], record["dur_ns"], counts, gauges, ok, failed)

    @property
    def end_ns(self) -> int:
        return self.t_ns + self.dur_ns

    @property
    def outstanding(self) -> int:
        return self.gauges["in_flight"] + self.gauges["waiting"]

    def extend(self, later: "Period") -> None:
        """Take in the period that follows."""
        self.t_ns = self.t_ns if self.dur_ns else later.t_ns
        self.dur_ns = later.end_ns - self.t_ns
        self.gauges = Counter(later.gauges)
        self._add(later)

    def merge(self, beside: "Period") -> None:
        """Take in the same period of another device."""
        self.t_ns, self.dur_ns = beside.t_ns, max(self.dur_ns, beside.dur_ns)
        self.gauges.update(beside.gauges)
        self._add(beside)

    def cores_used(self, key: str) -> float | None:
        """A count of nanoseconds as a share of the period's length, or None if it was not measured."""
        return self.counts[key] / self.dur_ns if key in self.counts and self.dur_ns else None

    def row(self) -> dict[str, Any]:
        """The period as a row of periods.csv. What was not measured is None."""
        counts, gauges = self.counts, self.gauges
        cpu, memory = self.cores_used("cpu_ns"), gauges.get("memory_bytes")
        return {
            "t_s": _seconds(self.t_ns),
            "target": counts.get("target"),
            "sent": counts["sent"],
            "ok": self.ok.count,
            "failed": self.failed.count,
            **self.ok.figures("ok"),
            **self.failed.figures("failed"),
            "cpu_percent": None if cpu is None else round(100 * cpu, 2),
            "memory_mb": None if memory is None else round(memory / 1e6, 2),
            "dur_s": _seconds(self.dur_ns),
            **{name: gauges.get(name) for name in ("users", "in_flight", "waiting", "threads", "connections")},
            **{f"failed_{reason}": counts[reason] for reason in REASONS},
            "devices": gauges["devices"],
        }

    def _add(self, other: "Period") -> None:
        self.counts.update(other.counts)
        self.ok.add(other.ok)
        self.failed.add(other.failed)


def _seconds(ns: int) -> float:
    return ns // 10**9 if ns % 10**9 == 0 else round(ns / 1e9, 6)


def read_events(path: Path, kind: str) -> Iterator[dict[str, Any]]:
    """The events of one kind in an engine's log, up to a line that a dying engine left unfinished."""
    opening = b'{"event":"%s"' % kind.encode()
    if path.exists():
        with path.open("rb") as file:
            yield from (json.loads(line) for line in file if line.startswith(opening) and line.endswith(b"\n"))
