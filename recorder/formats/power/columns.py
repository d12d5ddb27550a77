"""Which columns of a meter's log hold time, power, current and voltage, and in which units."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from tracemix.errors import UserError, suggest

UNITS = {
    "time": {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0, "d": 86_400.0},
    "power": {"W": 1.0, "mW": 1e-3, "uW": 1e-6, "kW": 1e3},
    "current": {"A": 1.0, "mA": 1e-3, "uA": 1e-6, "nA": 1e-9},
    "voltage": {"V": 1.0, "mV": 1e-3, "uV": 1e-6},
}
_PREFIXES = {"milli": "m", "micro": "u", "nano": "n", "kilo": "k", "µ": "u", "μ": "u"}
_SPELLED = {
    "s": "sec secs second seconds",
    "ms": "millis",
    "us": "micros",
    "ns": "nanos",
    "w": "watt watts",
    "a": "amp amps ampere amperes",
    "v": "volt volts",
    "min": "mins minute minutes",
    "h": "hour hours",
    "d": "day days",
}
_SHORT = {word: unit for unit, words in _SPELLED.items() for word in words.split()}
_BY_SPELLING = {unit.lower(): (quantity, unit) for quantity, units in UNITS.items() for unit in units}
_NAMES = {
    "time": {"t", "time", "timestamp", "datetime", "date", "elapsed", "ts", "epoch"},
    "power": {"p", "power", "pwr"},
    "current": {"i", "current", "curr"},
    "voltage": {"u", "voltage", "vbat", "vbus"},
}
# Columns that are about a quantity without being its value at that time.
_ASIDE = {"min", "max", "minimum", "maximum", "peak", "std", "stdev", "shunt", "limit", "factor", "delta", "interval"}


@dataclass(frozen=True)
class Column:
    name: str
    quantity: str
    unit: str | None


def unit_of(word: str) -> tuple[str, str] | None:
    """The quantity and unit that a word such as "mA" or "milliwatts" spells."""
    word = word.strip(" ()[]").lower()
    prefix = next((prefix for prefix in _PREFIXES if word.startswith(prefix) and word not in _SHORT), "")
    rest = word.removeprefix(prefix)
    if rest[1:] in ("sec", "secs"):
        rest = f"{rest[0]}s"
    return _BY_SPELLING.get(_PREFIXES.get(prefix, "") + _SHORT.get(rest, rest))


def words_of(name: str) -> list[str]:
    # A header is in lower case by now, so the words of camelCase have run together.
    name = re.sub(r"(timestamp|time(?!stamp)|power|current|voltage|elapsed)", r" \1 ", name)
    return re.findall(r"[^\W\d_]+", name)


def column_of(name: str) -> Column | None:
    words = words_of(name)
    if not words:
        return None
    named = next((quantity for word in reversed(words) for quantity in _NAMES if word in _NAMES[quantity]), None)
    spelled = unit_of(_unit_text(name, words))
    if spelled and named and spelled[0] != named:
        # "Power on (s)" is neither power nor the log's time; "Power supply (V)" is a voltage.
        return Column(name, *spelled) if "time" not in (spelled[0], named) and name[-1] in ")]" else None
    if spelled:
        return Column(name, *spelled)
    return Column(name, named, None) if named else None


def _unit_text(name: str, words: Sequence[str]) -> str:
    """All that is in the last brackets, so that "(10 mA)" is no unit; else the last word, with a prefix set apart."""
    if bracketed := re.findall(r"[(\[]([^()\[\]]*)[)\]]", name):
        return str(bracketed[-1]).replace(" ", "")
    if re.search(r"\d[ _]?[^\W\d_]+$", name) and not re.search(r"[^\W\d_]\d+[ _][^\W\d_]+$", name):
        return ""  # a multiple, as in current_10mA, and not a channel, as in current1_mA
    apart = len(words) > 2 and words[-2] in (*_PREFIXES, *_PREFIXES.values()) and words[-2:] != ["u", "v"]
    return "".join(words[-2:]) if apart else words[-1]


def is_header(cells: Sequence[str]) -> bool:
    quantities = {column.quantity for cell in cells if len(cell) < 80 and (column := column_of(cell))}
    return "time" in quantities and bool(quantities & {"power", "current"})


def parse_units(given: str | Mapping[str, str] | None) -> dict[str, str]:
    """The units of "time=ms,current=mA"."""
    if isinstance(given, str):
        given = dict(part.partition("=")[::2] for part in given.split(","))
    units = {}
    for key, word in (given or {}).items():
        quantity = key.strip().lower()
        if quantity not in UNITS:
            raise UserError(f"--units: '{key}' is not a quantity", suggest(key, UNITS))
        spelled = unit_of(word)
        if not spelled or spelled[0] != quantity:
            raise UserError(f"--units: '{word}' is not a unit of {quantity}", f"Use {', '.join(UNITS[quantity])}.")
        units[quantity] = spelled[1]
    return units


def choose(header: Sequence[str], wanted: Sequence[str], units: Mapping[str, str]) -> dict[str, Column]:
    """The time column, with a power column or else a current column and any voltage column."""
    found = [column for name in header if (column := column_of(name))]
    picked = []
    for name in wanted:
        picked += [column for column in found if column.name == name.strip().lower()] or _unknown(name, found)
    measured = {column.quantity for column in picked} & {"power", "current"}
    usable = [column for column in found if not _ASIDE & set(words_of(column.name)[: -1 if column.unit else None])]
    by_power = "power" in (measured or {column.quantity for column in usable})
    chosen = {}
    for quantity in ("time", "power") if by_power else ("time", "current", "voltage"):
        columns = [c for c in picked if c.quantity == quantity] or [c for c in usable if c.quantity == quantity]
        if columns:
            column = _only(columns)
            chosen[quantity] = replace(column, unit=units.get(quantity, column.unit))
        elif quantity != "voltage":
            raise UserError(f"no column plainly holds the {quantity}", "Name the one to use with --column.")
    return chosen


def _unknown(name: str, found: Sequence[Column]) -> list[Column]:
    raise UserError(f"no column of time, power, current or voltage is '{name}'", suggest(name, (c.name for c in found)))


def _only(columns: list[Column]) -> Column:
    """Monsoon's main channel, BatteryManager's present current, a time of day before a date."""
    for word in ("main", "now", "elapsed", "timestamp", "time"):
        columns = [column for column in columns if word in words_of(column.name)] or columns
    if columns[0].quantity != "time" and len({column.name for column in columns}) > 1:
        names = ", ".join(f"'{column.name}'" for column in columns)
        raise UserError(f"several columns hold {columns[0].quantity}: {names}", "Choose one with --column.")
    return next((column for column in columns if column.unit), columns[0])
