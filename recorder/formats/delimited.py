"""Reads a delimited table as people save it: any usual separator, title rows, empty rows, decimal commas."""

import csv
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from tracemix.errors import UserError
from tracemix.recorder.formats.base import Progress
from tracemix.traces.text import HEAD_BYTES, encoding_of, open_text, read_lines

LINE = "#line"
SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 200
MAX_CELL_CHARS = 1 << 24

_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "None", "<NA>", "-")
_NUMBER = r"^-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_EITHER_WAY = r"^-?[1-9]\d{0,2}[.,]\d{3}$"
_DECIMAL_COMMA = re.compile(r"-?(\d+,\d+([eE][-+]?\d+)?|\d{1,3}(\.\d{3})+,\d+|\d{1,3}(\.\d{3}){2,})")
_DECIMAL_POINT = re.compile(r"-?(\d+\.\d+([eE][-+]?\d+)?|\d{1,3}(,\d{3})+\.\d+|\d{1,3}(,\d{3}){2,})")


@dataclass(frozen=True)
class Layout:
    """Where a file's table is. `header` is in lower case; `decimal` is "" where the first rows do not settle it."""

    path: Path
    encoding: str
    separator: str
    header: tuple[str, ...]
    header_line: int
    rows: tuple[tuple[str, ...], ...]
    decimal: str

    def mistake(self, line: int, problem: str, remedy: str) -> UserError:
        return UserError(f"{self.path.name}, line {line}: {problem}", remedy)


def find_table(path: Path, is_header: Callable[[list[str]], bool]) -> Layout | None:
    """The table under the first row whose stripped, lower-case cells satisfy `is_header`."""
    with path.open("rb") as file:
        encoding = encoding_of(file.read(HEAD_BYTES))
    with open_text(path) as text:
        lines = text.read(HEAD_BYTES).split("\n")
    for number, line in enumerate(lines[:MAX_TITLE_LINES], 1):
        for separator in sorted(SEPARATORS, key=line.count, reverse=True):
            header = [cell.lower() for row in _rows([line], separator) for cell in row]
            if is_header(header):
                rows = tuple(filter(any, _rows(lines[number : number + 2000], separator)))
                return Layout(path, encoding, separator, tuple(header), number, rows, _decimal(rows, separator))
    return None


def _rows(lines: list[str], separator: str) -> Iterator[tuple[str, ...]]:
    with suppress(csv.Error):
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            yield tuple(map(str.strip, row))


def _decimal(rows: Sequence[Sequence[str]], separator: str) -> str:
    cells = set(itertools.chain.from_iterable(rows))
    unsure = set(filter(re.compile(_EITHER_WAY).match, cells))
    comma = sum(bool(_DECIMAL_COMMA.fullmatch(cell)) for cell in cells - unsure)
    point = sum(bool(_DECIMAL_POINT.fullmatch(cell)) for cell in cells - unsure)
    if comma or point:
        return "," if comma > point else "."
    usual = "," if separator == ";" else "."
    return usual if all(usual in cell for cell in unsure) else ""


def text_batches(layout: Layout, columns: Sequence[str] | None = None) -> Iterator[Any]:
    """The table as Arrow batches of stripped text, without empty rows. Column `LINE` numbers the rows."""
    wanted = list(dict.fromkeys(layout.header) if columns is None else columns)
    for name in wanted:
        if name and layout.header.count(name) > 1:
            raise layout.mistake(layout.header_line, f"two columns are called '{name}'", "Remove or rename one.")
    batches = _stripped_batches(layout, wanted)
    # Arrow works without the interpreter's lock, so the next batch is read while the caller converts this one.
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = pool.submit(next, batches, None)
            yield batch


def _stripped_batches(layout: Layout, wanted: list[str]) -> Iterator[Any]:
    line = layout.header_line + 1
    for cells in _raw_batches(layout, [layout.header.index(name) for name in wanted]):
        cells = [pc.utf8_trim_whitespace(column) for column in cells]
        count = len(cells[0])
        batch = pa.record_batch([*cells, pa.array(np.arange(line, line + count))], [*wanted, LINE])
        line += count
        filled = np.logical_or.reduce([pc.binary_length(column).to_numpy() > 0 for column in cells])
        if filled.any():
            yield batch if filled.all() else batch.filter(pa.array(filled))


def _raw_batches(layout: Layout, places: list[int]) -> Iterator[list[Any]]:
    done = 0
    # Arrow is fast, but takes neither rows of unequal length nor a space before a quote.
    with open_text(layout.path) as text:
        regular = f'{layout.separator} "' not in text.read(HEAD_BYTES)
    if regular:
        try:
            for cells in _regular_batches(layout, places):
                done += len(cells[0])
                yield cells
            return
        except (pa.ArrowInvalid, UnicodeError):
            pass
    rows = itertools.islice(_irregular_rows(layout, places), done, None)
    while some := list(itertools.islice(rows, 100_000)):
        yield [pa.array(column, pa.string()) for column in zip(*some, strict=True)]


def _regular_batches(layout: Layout, places: list[int]) -> Iterator[list[Any]]:
    names = [str(place) for place in range(len(layout.header))]
    encoding = "utf8" if layout.encoding.lower() in ("utf-8", "utf-8-sig", "ascii") else layout.encoding
    block = 1 << 22
    progress = Progress(layout.path.name, layout.path.stat().st_size)
    with arrow_csv.open_csv(
        layout.path,
        arrow_csv.ReadOptions(skip_rows=layout.header_line, column_names=names, encoding=encoding, block_size=block),
        arrow_csv.ParseOptions(delimiter=layout.separator, ignore_empty_lines=False, newlines_in_values=True),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), include_columns=[names[place] for place in places]
        ),
    ) as reader:
        for number, batch in enumerate(reader):
            progress.at(number * block)
            yield batch.columns


def _irregular_rows(layout: Layout, places: list[int]) -> Iterator[list[str]]:
    width = len(layout.header)
    csv.field_size_limit(MAX_CELL_CHARS)
    lines = itertools.islice(read_lines(layout.path), layout.header_line, None)
    reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True)
    try:
        for row in reader:
            if len(row) > width and any(map(str.strip, itertools.islice(row, width, None))):
                raise layout.mistake(
                    layout.header_line + reader.line_num,
                    f"it has {len(row)} cells, and the header has {width}",
                    f"Put quotes around a value that holds {layout.separator!r}.",
                )
            yield [row[place] if place < len(row) else "" for place in places]
    except csv.Error as error:
        raise layout.mistake(layout.header_line + reader.line_num, str(error), "Close the quote.") from None


def refuse_rows(layout: Layout, batch: Any, name: str, wrong: Any, problem: str, remedy: str) -> None:
    """Raise an error for the first row of `batch` where the Arrow or numpy mask `wrong` is true."""
    row = pc.index(pa.array(wrong), True).as_py()
    if row >= 0:
        value = batch[name][row].as_py()
        raise layout.mistake(batch[LINE][row].as_py(), f"{name} is {value[:60]!r}, {problem}", remedy)


def numbers(layout: Layout, batch: Any, name: str) -> Any:
    """Column `name` as Arrow float64, null where a cell is empty."""
    if layout.decimal == ".":
        try:
            return batch[name].cast(pa.float64())
        except pa.ArrowInvalid:
            pass
    return _plain_numbers(layout, batch, name).cast(pa.float64())


def integers(layout: Layout, batch: Any, name: str) -> Any:
    """Column `name` as Arrow int64, null where a cell is empty."""
    try:
        return pc.if_else(pc.equal(batch[name], ""), None, batch[name]).cast(pa.int64())
    except pa.ArrowInvalid:
        text = _plain_numbers(layout, batch, name)
    rounded = pc.match_substring_regex(text, r"^\d\.\d{4,5}E\+\d\d$")
    remedy = "Format the column as a number without decimals before saving."
    refuse_rows(layout, batch, name, rounded, "which a spreadsheet has rounded", remedy)
    values = text.cast(pa.float64())
    size, whole = pc.abs(values), pc.round(values)
    refuse_rows(layout, batch, name, pc.greater(size, 9e18), "which is too large", "Check its unit.")
    fraction = pc.greater(pc.abs(pc.subtract(values, whole)), pc.multiply(size, 1e-6))
    refuse_rows(layout, batch, name, fraction, "which is not a whole number", "Check its unit, and round it.")
    # A float cannot hold every digit of a long integer.
    digits = pc.replace_substring_regex(text, r"\.0*$", "")
    exact = pc.if_else(pc.match_substring_regex(digits, r"^-?\d+$"), digits, None).cast(pa.int64())
    return pc.coalesce(exact, whole.cast(pa.int64(), safe=False))


def _plain_numbers(layout: Layout, batch: Any, name: str) -> Any:
    """The column's text with a decimal point and no thousands marks."""
    text = pc.if_else(pc.is_in(batch[name], pa.array(_MISSING)), None, batch[name])
    if not layout.decimal:
        unsure = pc.match_substring_regex(text, _EITHER_WAY)
        remedy = "Save the numbers without thousands marks."
        refuse_rows(layout, batch, name, unsure, "where the mark may be for decimals or for thousands", remedy)
    decimal = layout.decimal or "."
    plain = pc.replace_substring(text, ",", ".") if decimal == "," else text
    usable = pc.match_substring_regex(plain, _NUMBER)
    if (
        pc.all(usable).as_py() is not False
        and not pc.any(pc.match_substring(text, "." if decimal == "," else ",")).as_py()
    ):
        return plain
    text = pc.replace_substring(pc.utf8_ltrim(text, "+'"), "−", "-")
    marks = f"[{'.' if decimal == ',' else ','} \u00a0\u202f'’_]"
    grouped = pc.match_substring_regex(text, rf"^-?[1-9]\d{{0,2}}({marks}\d{{2,3}})*{marks}\d{{3}}([{decimal}]\d*)?$")
    plain = pc.replace_substring(pc.if_else(grouped, pc.replace_substring_regex(text, marks, ""), text), ",", ".")
    wrong = pc.invert(pc.match_substring_regex(plain, _NUMBER))
    refuse_rows(layout, batch, name, wrong, "which is not a number", "Write the number alone, without a unit.")
    return plain
