"""What the public functions take where they need a trace."""

from collections.abc import Sequence

from tracemix.traces.file import read_trace
from tracemix.traces.library import locate
from tracemix.traces.outputs import PathLike
from tracemix.traces.table import Trace

TraceLike = Trace | PathLike


def load_trace(given: TraceLike, columns: Sequence[str] | None = None) -> Trace:
    """A trace itself, the path of one, or a name in the library."""
    return given if isinstance(given, Trace) else read_trace(locate(given), columns)


def load_cited(given: TraceLike) -> Trace:
    """As `load_trace`, for a result that names the trace's hash: one that was edited since it was read has no file."""
    if not isinstance(given, Trace) or given.path is None:
        return load_trace(given)
    stored = read_trace(given.path) if given.path.is_file() else None
    return given if stored is not None and stored.actions.equals(given.actions) else Trace(given.actions, given.meta)
