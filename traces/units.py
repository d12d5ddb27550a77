"""Durations, sizes, shares and rates as people type and read them. A parser raises ValueError with the fix."""

import math
import re

SECOND = 10**9
MILLISECOND = 10**6

_NUMBER = r"(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?"
_TIME_UNITS = {
    name: ns
    for names, ns in (
        ("ns", 1),
        ("us µs μs", 1_000),
        ("ms", MILLISECOND),
        ("s sec secs second seconds", SECOND),
        ("m min mins minute minutes", 60 * SECOND),
        ("h hr hrs hour hours", 3_600 * SECOND),
        ("d day days", 86_400 * SECOND),
    )
    for name in names.split()
}


def parse_number(value: object) -> float:
    """A number of zero or more, with a decimal point or a decimal comma."""
    text = str(value).strip().lower()
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"'{value}' is ambiguous; write {text.replace(',', '')} or {text.replace(',', '.')}")
    if not re.fullmatch(_NUMBER, text) or not math.isfinite(number := float(text.replace(",", "."))):
        raise ValueError(f"'{value}' is not a number of zero or more")
    return number


def parse_duration(value: object) -> int:
    """Nanoseconds of "90s", "1.5 h" or "1h30m"."""
    text = str(value).strip().lower()
    if re.fullmatch(r"0+(\.0*)?", text):
        return 0
    if re.fullmatch(_NUMBER, text):
        raise ValueError(f"'{value}' has no unit; write for example {text}s, {text}min or {text}h")
    part = rf"({_NUMBER})\s*([a-zµμ]+)\s*"
    parts = re.findall(part, text)
    if not re.fullmatch(f"(?:{part})+", text) or any(unit not in _TIME_UNITS for _, unit in parts):
        raise ValueError(f"'{value}' is not a duration; write for example 500ms, 90s, 15min or 1h30m")
    return sum(round(parse_number(number) * _TIME_UNITS[unit]) for number, unit in parts)


def exact_duration(ns: int) -> str:
    """The text that `parse_duration` reads back as `ns`."""
    unit = next(unit for unit in ("h", "min", "s", "ms", "ns") if ns % _TIME_UNITS[unit] == 0)
    return f"{ns // _TIME_UNITS[unit]}{unit}"


def parse_share(value: object) -> float:
    """The fraction meant by "25%", or by a bare number below 1."""
    text = str(value).strip()
    if text.endswith("%"):
        share = parse_number(text[:-1]) / 100
    elif (share := parse_number(text)) >= 1:
        raise ValueError(f"'{value}' has no unit; write {text}%" + (" or 100%" if share == 1 else ""))
    if share > 1:
        raise ValueError(f"'{value}' is more than 100%")
    return share


def parse_rate(value: object) -> float:
    """Events a second of "12/h" or "3 per 10min"."""
    found = re.fullmatch(rf"({_NUMBER})\s*(?:/|per )\s*(.+)", str(value).strip().lower())
    period = parse_duration(found[2] if found[2][0].isdigit() else f"1{found[2]}") if found else 0
    if not found or not period:
        raise ValueError(f"'{value}' is not a rate; write for example 12/h or 2/min")
    return parse_number(found[1]) * SECOND / period


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def format_duration(ns: float) -> str:
    for unit, size, least in (("h", 3_600e9, 7_200e9), ("min", 60e9, 120e9), ("s", 1e9, 1e9), ("ms", 1e6, 1e6)):
        if abs(ns) >= least:
            return f"{_three_digits(ns / size)} {unit}"
    return f"{_three_digits(ns / 1e3)} µs" if ns else "0 s"


def format_bytes(count: float) -> str:
    for unit, size in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if abs(count) >= size:
            return f"{_three_digits(count / size)} {unit}"
    return f"{count:.0f} B"


def _three_digits(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"
