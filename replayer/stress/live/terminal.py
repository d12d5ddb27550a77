"""The progress view in the terminal."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from tracemix.replayer.stress.live.state import LiveState

_ROWS = 8
_HEADER = ("Time s", "Target/s", "Sent/s", "OK/s", "Failed", "Mean ms", "p99 ms", "CPU %", "MB")


@contextmanager
def terminal_view(state: LiveState) -> Iterator[None]:
    """Show the latest periods on stderr, if that is a terminal and progress is being logged."""
    console = Console(stderr=True)
    if not console.is_terminal or not logging.getLogger("tracemix").isEnabledFor(logging.INFO):
        yield
        return
    started: list[float] = []

    def draw() -> RenderableType:
        snapshot = state.snapshot()
        if not started and snapshot["phase"] != "preparing":
            started.append(time.monotonic())
        return progress(snapshot, time.monotonic() - started[0] if started else 0)

    terminal = sys.stderr
    with Live(console=console, get_renderable=draw, refresh_per_second=1, transient=True), ExitStack() as undo:
        # sys.stderr now writes above the view, and the log has to go that way too.
        for handler in logging.getLogger("tracemix").handlers:
            if isinstance(handler, logging.StreamHandler) and handler.stream is terminal:
                undo.callback(handler.setStream, handler.setStream(sys.stderr))
        yield


def progress(snapshot: dict[str, Any], elapsed_s: float) -> RenderableType:
    duration_s, rows = snapshot["duration_s"], snapshot["rows"][-_ROWS:]
    words = f"{snapshot['phase'].capitalize()}, {elapsed_s:.0f} s" + (f" of {duration_s:g}" if duration_s else "")
    if rows:
        words += f": {snapshot['ok']:,} ok, {snapshot['failed']:,} failed"
    parts: list[RenderableType] = [Text(f"{words}. {snapshot['note']}")]
    if rows:
        table = Table(box=None)
        for name in _HEADER:
            table.add_column(name, justify="right")
        for row in rows:
            table.add_row(*_cells(row), style="red" if row["failed"] else None)
        parts.append(table)
    if duration_s:
        parts.append(ProgressBar(duration_s, elapsed_s, width=72))
    return Group(*parts)


def _cells(row: dict[str, Any]) -> list[str]:
    rates = [None if row[key] is None else row[key] / row["dur_s"] for key in ("target", "sent", "ok")]
    values = [
        row["t_s"],
        *rates,
        *(row[key] for key in ("failed", "ok_mean_ms", "ok_p99_ms", "cpu_percent", "memory_mb")),
    ]
    return ["" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in values]
