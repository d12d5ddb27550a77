"""Plots traces."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from tracemix.analysis.pictures import check_picture_output
from tracemix.analysis.plots import MAX_TRACES, overview
from tracemix.analysis.style import save_figure
from tracemix.api.inputs import TraceOrRun
from tracemix.api.sides import load_sides
from tracemix.errors import UserError
from tracemix.traces.events.detect import with_sequences
from tracemix.traces.outputs import PathLike


def plot(
    traces: TraceOrRun | Iterable[TraceOrRun],
    output: PathLike,
    *,
    labels: Sequence[str] | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Draw a timeline by resource, the anchors and cumulative curves, as PNG, PDF or SVG.

    Anchors that a trace does not store are detected, as a replay would detect them.
    """
    given = list(traces) if isinstance(traces, Iterable) and not isinstance(traces, str) else [traces]
    if not 1 <= len(given) <= MAX_TRACES:
        raise UserError(f"A plot shows 1 to {MAX_TRACES} traces, not {len(given)}", "Plot them in groups.")
    path = check_picture_output(output, force)
    sides = [replace(side, trace=with_sequences(side.trace)) for side in load_sides(given, None, labels)]
    save_figure(overview(sides), path)
    return {"output": os.fspath(path), "traces": [side.name for side in sides]}
