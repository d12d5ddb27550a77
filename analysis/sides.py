"""One side of a comparison: a trace, or the trace on which a run is judged."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from tracemix.analysis.measures import COLUMNS_USED, NOT_EXERCISED, NOT_RECORDED
from tracemix.errors import UserError
from tracemix.traces.file import read_trace
from tracemix.traces.payload import as_payload
from tracemix.traces.run import OBSERVED, REPLAYED, Run
from tracemix.traces.table import Trace

BASES = {
    "trace": "a trace",
    "observed": "the replay as the recorder observed it from outside",
    "replayed": "the engine's own log, since the replay was not recorded from outside",
}


@dataclass(frozen=True)
class Side:
    name: str
    trace: Trace
    basis: str = "trace"
    summary: dict[str, Any] | None = None

    def lacks(self, kind: str) -> str | None:
        """Why this side has no figure for a kind, if it has none."""
        if kind in (self.summary or {}).get("not_exercised", ()):
            return NOT_EXERCISED
        return None if kind in self.trace.meta.sources else NOT_RECORDED

    def counts_packets(self) -> bool:
        return any(source.bytes == "ip" for source in self.trace.meta.sources.values())

    def with_payload(self) -> "Side":
        trace = self.trace
        if self.counts_packets() and "offset" not in trace.actions and trace.path:
            offsets = read_trace(trace.path, ["offset"]).actions
            trace = Trace(pd.concat([trace.actions, offsets], axis=1), trace.meta, trace.path)
        return Side(self.name, as_payload(trace), self.basis, self.summary)


def side_of_run(run: Run, name: str, columns: Sequence[str] | None = COLUMNS_USED) -> Side:
    observed = (run.folder / OBSERVED).exists()
    if run.summary.get("kind") == "stress" and not observed:
        raise UserError(f"{run.folder} is a stress run, which logs no single actions", "See its own report.html.")
    if run.summary.get("status") == "running":
        raise UserError(
            f"The run in {run.folder}/ has not ended: it is still going on, or it was killed",
            "Wait, or finish it: `tracemix collect RUN` if it was killed, `tracemix collect` if it was unplugged.",
        )
    trace = read_trace(run.folder / (OBSERVED if observed else REPLAYED), columns)
    return Side(name, trace, "observed" if observed else "replayed", run.summary)


def alike(sides: Sequence[Side]) -> tuple[list[Side], list[str]]:
    """The sides with network bytes counted in one way, and a note for each that had to be converted."""
    ways = {
        side.trace.meta.sources[kind].bytes
        for side in sides
        for kind in ("net_send", "net_recv")
        if kind in side.trace.meta.sources
    }
    if len(ways) < 2:
        return list(sides), ["Network bytes are whole IP packets, headers included."] if "ip" in ways else []
    notes = [
        f"{side.name} counted whole IP packets, so its network bytes are an estimate of the payload."
        for side in sides
        if side.counts_packets()
    ]
    return [side.with_payload() for side in sides], notes
