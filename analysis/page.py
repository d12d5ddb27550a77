"""The one offline page that every report is: sections of text, tables and figures."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

from tracemix.traces.outputs import whole_file


@dataclass(frozen=True)
class Table:
    """Cells are text. The first `text_columns` are set left, and the rest right, as numbers.

    A row shorter than the header has its last cell spread over the rest, for a reason in words.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1


@dataclass(frozen=True)
class Image:
    address: str  # from style.embed or style.publish
    caption: str


@dataclass(frozen=True)
class Notice:
    """What a reader must not miss."""

    text: str


Block = str | Table | Image | Notice


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block] = field(default_factory=list)


def write_page(path: Path, title: str, sections: Sequence[Section]) -> None:
    """Write a page that needs no other file, no network and no script. All text is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["a"] = lambda block, name: type(block).__name__ == name
    page = environment.get_template("page.html").render(title=title, sections=sections)
    with whole_file(path) as partial:
        partial.write_text(page, encoding="utf-8", errors="replace")


def printable(text: str) -> str:
    """A trace is untrusted: its labels must not send control codes to a terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)


def as_text(table: Table) -> str:
    """The same table, for a terminal."""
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
