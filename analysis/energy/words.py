"""An energy result as sentences and tables, for the terminal and the page."""

from collections.abc import Mapping
from typing import Any

from tracemix.analysis.text import Table, as_text
from tracemix.analysis.wording import format_seconds, remarks

Result = Mapping[str, Any]


def _joules(joules: float) -> str:
    return f"{joules:,.0f} J" if abs(joules) >= 1000 else f"{joules:.4g} J"


def _watts(watts: float) -> str:
    return f"{watts:.4g} W" if abs(watts) >= 1 else f"{watts * 1000:.4g} mW"


def headline(result: Result) -> str:
    figure = f"{_joules(result['joules'])} in {format_seconds(result['duration_s'])}"
    return f"{'Estimate: ' * result['estimate']}{figure}, a mean of {_watts(result['mean_watts'])}"


def component_table(result: Result) -> Table:
    parts = sorted(result["components"].items(), key=lambda part: -part[1])
    rows = [[name, _joules(joules), f"{joules / (result['joules'] or 1):.1%}"] for name, joules in parts]
    header = ["Component", "Estimate" if result["estimate"] else "Energy", "Share"]
    return Table(header, [*rows, *([name, f"left out: {why}"] for name, why in result["left_out"].items())])


def meter_table(result: Result) -> Table:
    rows = [
        [other["meter"], other["reason"]]
        if other["joules"] is None
        else [other["meter"], f"{headline(other)}; resolution: {other['resolution']}"]
        for other in result["other_meters"]
    ]
    return Table(["Other meter", "Result"], rows, text_columns=2)


def energy_text(result: Result) -> str:
    tables = [as_text(table) for table in (component_table(result), meter_table(result)) if table.rows]
    head = f"{headline(result)}\nMeter: {result['meter']}\nResolution: {result['resolution']}"
    return "\n\n".join(filter(None, [head, *tables, remarks(result)]))
