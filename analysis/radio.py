"""Network bursts, and the time that a radio stays on for them under a fixed-tail model."""

from dataclasses import dataclass

from tracemix.analysis.measures import rows_of, sample_interval_ns, spans
from tracemix.analysis.wording import format_seconds
from tracemix.traces.table import Ints, Trace
from tracemix.traces.totals import union
from tracemix.traces.units import SECOND

# A sample hides when its bytes moved. Beyond this part of a gap or tail, that decides the figure.
_COARSEST = 0.2


@dataclass(frozen=True)
class TailModel:
    tail_ns: int = 10 * SECOND
    burst_gap_ns: int = SECOND

    def __str__(self) -> str:
        return (
            f"A burst ends after {format_seconds(self.burst_gap_ns / SECOND)} without traffic. The radio is on during "
            f"traffic and for a tail of {format_seconds(self.tail_ns / SECOND)} after it, the last tail included"
        )


def active(trace: Trace, kinds: tuple[str, ...], tail_ns: int) -> tuple[Ints, Ints] | None:
    """The stretches of traffic, each with its tail; None where samples are too coarse to tell."""
    if sample_interval_ns(trace, *kinds) > _COARSEST * tail_ns:
        return None
    starts, ends = spans(trace, rows_of(trace, *kinds))
    return union(starts, ends + tail_ns)


def radio_figures(trace: Trace, kinds: tuple[str, ...], model: TailModel) -> dict[str, float | None]:
    bursts, radio = active(trace, kinds, model.burst_gap_ns), active(trace, kinds, model.tail_ns)
    return {
        "bursts": len(bursts[0]) if bursts else None,
        "radio_wakeups": len(radio[0]) if radio else None,
        "radio_on_s": int((radio[1] - radio[0]).sum()) / SECOND if radio else None,
    }
