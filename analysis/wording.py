"""How figures, values and remarks are written in reports."""

from collections.abc import Mapping
from typing import Any

from tracemix.traces.table import BYTE_KINDS
from tracemix.traces.units import format_bytes, format_duration


def format_amount(kind: str, amount: float) -> str:
    if kind == "cpu":
        return format_duration(amount)
    return format_bytes(amount) if kind in BYTE_KINDS else f"{amount:,.0f}"


def format_seconds(seconds: float, sign: bool = False) -> str:
    return ("+" if sign and seconds > 0 else "") + format_duration(round(seconds * 1e9))


def format_share(share: float, sign: bool = False) -> str:
    """A percentage, which reads 0% only where it is exactly zero."""
    if share == 0:
        return "0%"
    if abs(share) < 1e-4:
        return "<0.01%"
    return f"{share:{'+' if sign else ''},.{2 if abs(share) < 0.1 else 1}%}"


def plain(value: Any) -> str:
    """A value of run.json in words."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1e5 else f"{value:.6g}"
    if isinstance(value, list):
        return ", ".join(plain(item) for item in value) or "none"
    return "not stated" if value is None else str(value)


def remarks(result: Mapping[str, Any]) -> str:
    """A result's notes and warnings, one a line."""
    return "\n".join(f"{kind.capitalize()}: {text}" for kind in ("note", "warning") for text in result[f"{kind}s"])
