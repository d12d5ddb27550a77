"""Compares two traces or runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tracemix.analysis.conditions import changes_to_workload
from tracemix.analysis.fidelity import Method, compare_sides
from tracemix.analysis.measures import COLUMNS_USED
from tracemix.analysis.radio import TailModel
from tracemix.analysis.sides import Side
from tracemix.api.inputs import TraceOrRun, check_spares_inputs
from tracemix.api.options import duration_ns
from tracemix.api.sides import load_sides
from tracemix.traces.file import trace_hash
from tracemix.traces.outputs import PathLike, check_output_folder, whole_folder
from tracemix.traces.run import REPORT


def compare(
    a: TraceOrRun,
    b: TraceOrRun,
    output: PathLike | None = None,
    *,
    shift: str | float = "50ms",
    tail: str | float = "10s",
    burst_gap: str | float = "1s",
    labels: Sequence[str] | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """How closely `b` follows `a`. With `output`, that folder gets an HTML report and PNG and PDF figures.

    `shift` is how early or late a curve may be in `largest_gap_shifted`. `tail` and `burst_gap` state the radio model.
    Each is text such as "50ms", or seconds.
    """
    radio = TailModel(duration_ns("--tail", tail), duration_ns("--burst-gap", burst_gap))
    method = Method(duration_ns("--shift", shift), radio)
    if output is not None:
        check_spares_inputs(output, [a, b])
        check_output_folder(output, force)
    first, second = load_sides([a, b], COLUMNS_USED, labels)
    comparison = compare_sides(first, second, method)
    comparison.figures["warnings"] += [*_other_work(first, second), *_other_work(second, first)]
    if output is None:
        return comparison.figures
    from tracemix.analysis.fidelity_report import write_comparison  # figures alone need no matplotlib

    with whole_folder(output, force) as partial:
        write_comparison(comparison, partial)
    return {**comparison.figures, "output": str(Path(output)), "report": str(Path(output, REPORT))}


def _other_work(trace: Side, run: Side) -> list[str]:
    """Warnings that a run was not asked to do what the trace beside it holds."""
    if trace.summary is not None or run.summary is None:
        return []
    warnings = []
    replayed = (run.summary.get("workload") or {}).get("sha256")
    if replayed and trace.trace.path and trace_hash(trace.trace) != replayed:
        warnings.append(f"{run.name} replayed another file than {trace.name}: their hashes differ.")
    if changes := changes_to_workload(run.summary):
        warnings.append(
            f"{run.name} ran with {' and '.join(changes)}, so it differs from {trace.name} on purpose. "
            "The run's own report.html compares it with the workload as planned."
        )
    return warnings
