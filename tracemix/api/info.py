"""Describes a trace."""

from typing import Any

from tracemix.analysis.conditions import run_warnings
from tracemix.analysis.info import INFO_COLUMNS, describe
from tracemix.api.inputs import TraceOrRun
from tracemix.api.sides import load_side


def info(trace: TraceOrRun) -> dict[str, Any]:
    """A trace's `duration_s`, `totals` for each kind, apps, anchors and metadata. Not recorded is None, never zero.

    A run stands for its observed trace, or else for the engine's log; `basis` says which.
    """
    side = load_side(trace, INFO_COLUMNS)
    warnings = run_warnings(side.name, side.summary) if side.summary else []
    return {"basis": side.basis, **describe(side.trace), "warnings": warnings}
