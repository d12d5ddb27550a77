"""The one look of every figure, and how figures are saved."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from tracemix.analysis.text import printable
from tracemix.traces.outputs import whole_file

P = ParamSpec("P")
R = TypeVar("R")

PAGE_WIDTH_IN = 7.0
# Okabe and Ito's palette stays distinct for colour-blind readers; the dashes do so in grey print.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C8C8C")
DASHES = ("-", "--", "-.", ":")
GREY = "#666666"

_STYLE: dict[str, Any] = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "grid.color": "#E4E4E4",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.2,
    "legend.frameon": False,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "text.parse_math": False,  # a name with dollar signs is text
    "pdf.fonttype": 42,  # publishers refuse the default Type 3 fonts
    "svg.hashsalt": "tracemix",
}
_NO_DATE: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def styled(draw: Callable[P, R]) -> Callable[P, R]:
    """Run a drawing function in the project's style, whatever the caller's own settings."""

    @wraps(draw)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> R:
        with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            return draw(*args, **kwargs)

    return in_style


def new_figure(height_in: float, width_in: float = PAGE_WIDTH_IN) -> Figure:
    """An empty figure, by default as wide as a two-column page."""
    return Figure(figsize=(width_in, height_in), layout="constrained")


def time_unit(span_s: float) -> tuple[float, str]:
    """The seconds in one unit of a time axis of this length, and the axis's label."""
    for longer_than, seconds, name in ((3 * 3600, 3600, "h"), (600, 60, "min"), (0.5, 1, "s")):
        if span_s > longer_than:
            return seconds, f"Time ({name})"
    return 1e-3, "Time (ms)"


def say(axes: Axes, text: str) -> None:
    """Write, in the middle of a panel, why it is empty."""
    axes.text(0.5, 0.5, text, transform=axes.transAxes, ha="center", va="center", color=GREY)


def shorten(name: str, width: int = 40) -> str:
    """A user's name, on one line and short enough for a legend."""
    name = printable(" ".join(name.split()))
    return name if len(name) <= width else "…" + name[1 - width :]


@styled
def render(figure: Figure, suffix: str = ".png", dpi: int = 300) -> bytes:
    """The figure as a file's bytes; the same figure always gives the same bytes."""
    if engine := figure.get_layout_engine():
        # Laid out once here, since savefig would draw everything twice for each format.
        engine.execute(figure)
        figure.set_layout_engine(None)
    name = suffix.lower().removeprefix(".")
    buffer = io.BytesIO()
    figure.savefig(buffer, format=name, dpi=dpi, metadata=_NO_DATE.get(name))
    return buffer.getvalue()


def save_figure(figure: Figure, path: Path) -> bytes:
    """Write the figure in the format that the path's suffix names."""
    content = render(figure, path.suffix)
    with whole_file(path) as partial:
        partial.write_bytes(content)
    return content


def embed(figure: Figure) -> str:
    """The figure as the address of an image inside a page."""
    return _address(render(figure, dpi=200))


def publish(figure: Figure, folder: Path, name: str) -> str:
    """Write NAME.png and NAME.pdf for a paper, and return the figure as `embed` does."""
    save_figure(figure, folder / f"{name}.pdf")
    return _address(save_figure(figure, folder / f"{name}.png"))


def _address(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()
