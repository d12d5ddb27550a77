"""The one offline page that every report is: sections of text, tables and figures."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

from tracemix.analysis.text import Table
from tracemix.traces.outputs import whole_file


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
