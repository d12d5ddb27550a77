"""Turns what a user names, a trace or a run, into something that analysis takes."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tracemix.analysis.sides import Side, side_of_run
from tracemix.api.inputs import TraceOrRun, load_trace, path_of
from tracemix.errors import UserError
from tracemix.traces.run import Run, read_run
from tracemix.traces.table import Trace
from tracemix.traces.units import counted


def load_side(given: TraceOrRun, columns: Sequence[str] | None = None) -> Side:
    path = path_of(given)
    name = Path(os.path.abspath(path)).name.removesuffix(".parquet") if path else "trace"
    if isinstance(given, Run) or (not isinstance(given, Trace) and Path(given).is_dir()):
        return side_of_run(given if isinstance(given, Run) else read_run(given), name, columns)
    return Side(name, load_trace(given, columns))


def load_sides(given: Sequence[TraceOrRun], columns: Sequence[str] | None, labels: Sequence[str] | None) -> list[Side]:
    """Sides named by `labels`, or else by their files, with the folder where two share a name."""
    if labels is not None and len(labels) != len(given):
        raise UserError(f"Got {counted(len(labels), 'label')} for {counted(len(given), 'trace')}", "Give one for each.")
    sides = [load_side(one, columns) for one in given]
    names = [side.name for side in sides]
    labels = labels or [
        f"{path.absolute().parent.name}/{name}" if path and names.count(name) > 1 else name
        for name, path in zip(names, map(path_of, given), strict=True)
    ]
    return [replace(side, name=label) for side, label in zip(sides, labels, strict=True)]
