"""The search for the highest rate that keeps a bar, and for what gave way above it."""

from dataclasses import dataclass
from typing import Any

from tracemix.replayer.stress.config import Bar
from tracemix.replayer.stress.periods import PARTS, Delays, Period

PRECISION = 0.05
MAX_TRIALS = 60
_BUSY = 0.5

RESOURCES = {
    "device_cpu": "the device's CPU",
    "device_storage": "the device's storage",
    "engine": "the device: its engine could not start and serve sequences any faster",
    "network": "the network: replies came late although neither the device nor the remote host was busy",
    "remote_host": "the remote host, so the device's own limit is higher",
    "in_flight": "the limit of sequences in flight, so the device's own limit is higher",
    "own_length": "nothing: even without load, a sequence takes longer than that",
}


@dataclass(frozen=True)
class Trial:
    """One rate, held for a while, with all the sequences that it made due."""

    rate: float
    period: Period
    hold_ns: int
    host_busy: float | None = None

    @property
    def p99_ns(self) -> float | None:
        return self.period.ok.percentile(0.99) if self.period.ok.count else None

    @property
    def failure_share(self) -> float:
        return self.period.failed.count / max(1, self.period.ok.count + self.period.failed.count)

    def keeps(self, bar: Bar) -> bool:
        return self.p99_ns is not None and self.p99_ns <= bar.p99_ns and self.failure_share <= bar.failure_share

    def is_hopeless(self, bar: Bar) -> bool:
        """Whether even the typical sequence missed the bar, which no passing hiccup explains."""
        delays = Delays()
        delays.add(self.period.ok)
        delays.add(self.period.failed)
        return self.failure_share > 0.5 or (delays.count > 0 and delays.percentile(0.5) > bar.p99_ns)

    def mean_ns(self, part: str) -> float:
        """How long a sequence spent, on average, on one of PARTS."""
        counts = self.period.counts
        total: float = counts[f"in_{part}_ns"]
        if part in ("cpu", "file") and total:
            # The two share the workers, so the wait for one is split by how long each kept them.
            total += counts["in_queue_ns"] * total / (counts["in_cpu_ns"] + counts["in_file_ns"])
        return total / max(1, counts["sent"] + counts["not_started"])


class Search:
    """Doubles the rate until it fails, then halves the gap. A near miss is tried a second time."""

    def __init__(self, bar: Bar, start: float, least: float, most: float) -> None:
        self.bar, self.trials = bar, list[Trial]()
        self.rate: float | None = min(most, max(least, start))
        self._least, self._most = least, most
        self._best: Trial | None = None
        self._broken: Trial | None = None

    def learn(self, trial: Trial) -> None:
        """Take the result at `rate`, and set the next one, or None when the search is over."""
        first_try = not self.trials or self.trials[-1].rate != trial.rate
        self.trials.append(trial)
        if trial.keeps(self.bar):
            self._best = trial
        elif first_try and (len(self.trials) == 1 or not trial.is_hopeless(self.bar)):
            return
        else:
            self._broken = trial
        self.rate = self._next_rate() if len(self.trials) < MAX_TRIALS else None

    def _next_rate(self) -> float | None:
        if self._broken is None:
            assert self._best is not None
            return min(self._most, 2 * self._best.rate) if self._best.rate < self._most else None
        high = self._broken.rate
        if self._best is None:
            return max(self._least, _rounded(high / 4)) if high > self._least else None
        low = self._best.rate
        return _rounded((low + high) / 2) if high > low * (1 + PRECISION) else None

    def result(self) -> dict[str, Any]:
        resource = gave_way(self._best, self._broken) if self._broken else None
        return {
            "rate": self._best.rate if self._best else None,
            "failed_at": self._broken.rate if self._broken else None,
            "resource": resource,
            "explanation": RESOURCES[resource] if resource else None,
            "complete": self.rate is None,
            "p99_ms": self.bar.p99_ns / 1e6,
            "failure_share": self.bar.failure_share,
            "trials": [
                {
                    "t_s": trial.period.t_ns / 1e9,
                    "rate": trial.rate,
                    "kept": trial.keeps(self.bar),
                    "p99_ms": None if trial.p99_ns is None else trial.p99_ns / 1e6,
                    "failure_share": trial.failure_share,
                    "host_busy": trial.host_busy,
                    **{f"{part}_ms": trial.mean_ns(part) / 1e6 for part in PARTS},
                }
                for trial in self.trials
            ],
        }


def gave_way(best: Trial | None, broken: Trial) -> str:
    """The key in RESOURCES of what held sequences up: the part of their time that grew most since the best trial."""
    counts = broken.period.counts
    growth = {part: broken.mean_ns(part) - (best.mean_ns(part) if best else 0) for part in PARTS}
    if best is None and not broken.period.failed.count:
        return "own_length"
    if counts["file"] or counts["network"]:
        part = "file" if counts["file"] > counts["network"] else "net"
    else:
        part = max(growth, key=growth.__getitem__)
    if part == "start" and counts["held_back"]:
        # Sequences waited for room, so the cause is whatever kept the earlier ones in flight.
        part = max(PARTS[1:], key=growth.__getitem__)
        if best and growth[part] <= best.mean_ns(part) / 2 and (broken.host_busy or 0) < _BUSY:
            return "in_flight"
    if part == "net":
        engine_busy = counts["busy_ns"] / broken.hold_ns / max(1, broken.period.gauges["devices"])
        if (broken.host_busy or 0) >= max(_BUSY, min(engine_busy, 0.9)):
            return "remote_host"
        return "engine" if engine_busy >= _BUSY else "network"
    if part == "start":
        return "device_cpu" if counts["in_cpu_ns"] > broken.hold_ns * _BUSY else "engine"
    return "device_cpu" if part == "cpu" else "device_storage"


def _rounded(rate: float) -> float:
    return float(f"{rate:.3g}")
