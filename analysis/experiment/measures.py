"""What an experiment measures in each run, and the phases of its runs."""

from dataclasses import dataclass

WARMUP, PILOT, MEASURED = "warm-up", "pilot", "measured"


@dataclass(frozen=True)
class Measure:
    title: str
    unit: str

    def format(self, value: float, sign: bool = False) -> str:
        digits = ",.0f" if abs(value) >= 1000 else ".3g" if sign else "#.4g"
        return f"{value:{'+' * sign}{digits}} {self.unit}"


# Less is better in each. Every meter is a measure of its own, so that none is ever pooled with another.
MEASURES = {
    "log_joules": Measure("energy (outside meter)", "J"),
    "gauge_joules": Measure("energy (fuel gauge)", "J"),
    "rails_joules": Measure("energy (power rails)", "J"),
    "estimate_joules": Measure("energy (estimate)", "J"),
    "awake_s": Measure("time awake", "s"),
    "cpu_s": Measure("CPU time", "s"),
    "sequence_ms": Measure("mean sequence", "ms"),
}
