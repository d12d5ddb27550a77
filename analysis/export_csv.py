"""A trace as CSV that `import` reads back unchanged, and in which a spreadsheet finds no formula."""

import codecs
import json
import re
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from tracemix.traces.file import meta_to_json
from tracemix.traces.table import COLUMNS, NUMBER_DEFAULTS, TEXT_DEFAULTS, Trace

_SLICE = 1 << 18
_FORMULA = r"\s*[-=+@'\uff0d\uff1d\uff0b\uff20]"
# A spreadsheet that expects another separator than the comma also begins a cell inside a label, and drops its quotes.
_NEEDS_APOSTROPHE = re.compile(rf'^(?=\s|{_FORMULA})|(?<=[;\t\r\n])(?="|{_FORMULA})')


def as_cell(text: str) -> str:
    """A leading apostrophe keeps text as text, and keeps its leading space."""
    return _NEEDS_APOSTROPHE.sub("'", text)


def write_csv(trace: Trace, path: Path) -> None:
    """The last column, `metadata`, is filled in the first row only."""
    names = {column: [as_cell(name) for name in trace.names(column)] for column in TEXT_DEFAULTS}
    cells = {
        # An empty cell reads back as the column's default.
        column: pa.array([name or ("'" if TEXT_DEFAULTS[column] else None) for name in texts], pa.string())
        for column, texts in names.items()
    }
    # Where the semicolon separates cells, one inside the metadata would begin a new cell.
    meta = json.dumps(meta_to_json(trace.meta), default=lambda number: number.item()).replace(";", "\\u003b")
    header = [*COLUMNS, "metadata"]
    with path.open("wb") as file:
        if not all(name.isascii() for texts in names.values() for name in texts):
            file.write(codecs.BOM_UTF8)  # without it Excel takes the file for its local code page
        file.write(",".join(header).encode() + b"\n")
        for first in range(0, max(len(trace), 1), _SLICE):
            columns = [_column(trace, column, slice(first, first + _SLICE), cells) for column in COLUMNS]
            columns = columns if len(trace) else [pa.nulls(1)] * len(COLUMNS)
            head = pa.array([None if first else meta], pa.string())
            metadata = pa.concat_arrays([head, pa.nulls(len(columns[0]) - 1, pa.string())])
            table = pa.table([*columns, metadata], names=header)
            pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))


def _column(trace: Trace, column: str, rows: slice, cells: dict[str, Any]) -> Any:
    if column in NUMBER_DEFAULTS:
        values = trace.actions[column].to_numpy()[rows]
        return pa.array(values, mask=values < 0)
    return cells[column].take(trace.codes(column)[rows])
