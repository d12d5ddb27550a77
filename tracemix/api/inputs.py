"""What the public functions take where they need a trace or a run."""

from collections.abc import Sequence
from pathlib import Path

from tracemix.errors import UserError
from tracemix.traces.file import read_trace
from tracemix.traces.library import locate
from tracemix.traces.outputs import PathLike
from tracemix.traces.run import Run
from tracemix.traces.table import Trace

TraceLike = Trace | PathLike
TraceOrRun = TraceLike | Run


def load_trace(given: TraceLike, columns: Sequence[str] | None = None) -> Trace:
    """A trace itself, the path of one, or a name in the library."""
    return given if isinstance(given, Trace) else read_trace(locate(given), columns)


def load_cited(given: TraceLike) -> Trace:
    """As `load_trace`, for a result that names the trace's hash: one that was edited since it was read has no file."""
    if not isinstance(given, Trace) or given.path is None:
        return load_trace(given)
    stored = read_trace(given.path) if given.path.is_file() else None
    return given if stored is not None and stored.actions.equals(given.actions) else Trace(given.actions, given.meta)


def path_of(given: TraceOrRun) -> Path | None:
    if isinstance(given, Run):
        return given.folder
    return given.path if isinstance(given, Trace) else Path(given)


def check_spares_inputs(output: PathLike, given: Sequence[TraceOrRun | None]) -> None:
    """With --force an output is removed first, which must never take an input with it."""
    for path in (path_of(one) for one in given if one is not None):
        if path and path.exists() and path.resolve().is_relative_to(Path(output).resolve()):
            raise UserError(f"Writing {output} would replace the input {path}", "Choose another name for the output.")
