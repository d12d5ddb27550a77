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
