"""Tables of text, and text that is safe to show in a terminal."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    """Cells are text. The first `text_columns` are set left, and the rest right, as numbers.

    A row shorter than the header has its last cell spread over the rest, for a reason in words.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1


def printable(text: str) -> str:
    """A trace is untrusted: its labels must not send control codes to a terminal."""
    return "".join(c if c.isprintable() or unicodedata.category(c) == "Zs" else "?" for c in text)


def as_text(table: Table) -> str:
    """The table in aligned columns."""
    rows = [table.header, *table.rows]
    count = len(table.header)
    sized = [row if len(row) == count else row[:-1] for row in rows]
    widths = [max(len(row[i]) for row in sized if i < len(row)) for i in range(count)]
    lines = []
    for row, cells in zip(rows, sized, strict=True):
        padded = [
            cell.ljust(widths[i]) if i < table.text_columns else cell.rjust(widths[i]) for i, cell in enumerate(cells)
        ]
        lines.append(printable("  ".join([*padded, *row[len(cells) :]]).rstrip()))
    return "\n".join(lines)
