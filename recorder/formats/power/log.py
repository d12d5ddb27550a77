"""Reads a meter's log: Monsoon, Android Runner's BatteryManager, or any table of time with power or current."""

from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from tracemix.errors import UserError
from tracemix.recorder.formats.delimited import LINE, Layout, find_table
from tracemix.recorder.formats.power.columns import UNITS, Column, choose, column_of, is_header, parse_units, unit_of
from tracemix.recorder.formats.power.samples import batches_of
from tracemix.recorder.formats.power.times import Stamps
from tracemix.traces.arrays import starts_group
from tracemix.traces.power import Floats, PowerSeries
from tracemix.traces.table import Mask

MONSOON = "Monsoon power monitor"
BATTERY_MANAGER = "the phone's battery current (BatteryManager log)"

_UNIX_S = (1e9, 4e9)  # 2001 to 2096
# The sizes at which a column without a stated unit can only mean one thing.
_EVIDENT = {
    "time": {
        unit: (_UNIX_S[0] / UNITS["time"][unit], _UNIX_S[1] / UNITS["time"][unit]) for unit in ("s", "ms", "us", "ns")
    },
    "voltage": {"V": (2.5, 25), "mV": (2500, 25e3), "uV": (2.5e6, 25e6)},
}
# Android asks for µA, and some makers give mA. A phone that is awake to write a log draws 10 mA to 5 A.
_EVIDENT_GAUGE = {"mA": (10, 5e3), "uA": (1e4, 5e6)}
_FASTEST_MONSOON_MS = 0.2
_USB_FEEDS_A = 0.01
_CHARGING_OR_FULL = (2, 5)


@dataclass(frozen=True)
class _Read:
    time: Floats
    drawn: Floats  # power, current, or current times voltage, in the log's own units
    typical: dict[str, float]  # the size of each quantity's numbers
    plugged: Floats | None
    skipped: int


def read_meter_log(
    path: Path, units: str | Mapping[str, str] | None = None, columns: Sequence[str] = (), volts: float | None = None
) -> PowerSeries:
    """`units` and `columns` settle what the header leaves open. `volts` serves a log that has only current."""
    if not path.is_file():
        raise UserError(f"There is no file {path}", "Check the path.")
    stated = parse_units(units)
    layout = find_table(path, is_header)
    if layout is None:
        raise UserError(
            f"{path.name} is not a meter's log: no header names a time column and a power or current column",
            "Give it a header such as: time (s), power (W)",
        )
    try:
        return _series(_with_unit_row(layout), stated, columns, volts)
    except UserError as error:
        if error.cause.startswith(path.name):
            raise
        raise UserError(f"{path.name}: {error.cause}", error.remedy) from None


def _with_unit_row(layout: Layout) -> Layout:
    """Some loggers put the units in a row of their own, under the names."""
    row = layout.rows[0] if layout.rows else ()
    if len(row) != len(layout.header) or any(map(str.isdigit, "".join(row))) or not any(map(unit_of, row)):
        return layout
    header = tuple(f"{name} ({unit.lower()})" if unit else name for name, unit in zip(layout.header, row, strict=True))
    return replace(layout, header=header, header_line=layout.header_line + 1, rows=layout.rows[1:])


def _series(layout: Layout, stated: Mapping[str, str], wanted: Sequence[str], volts: float | None) -> PowerSeries:
    chosen = choose(layout.header, wanted, stated)
    drawn = chosen.get("power") or chosen["current"]
    gauge = drawn.name.startswith("battery") and "property" in drawn.name
    meter = BATTERY_MANAGER if gauge else MONSOON if drawn.name.startswith("main") else f"log of '{drawn.name}'"
    if drawn.quantity == "current" and "voltage" not in chosen and volts is None:
        raise UserError("it has current but no voltage", "Give the supply's voltage, for example --voltage 4.2.")
    place = layout.header.index(chosen["time"].name)
    example = next((row[place] for row in layout.rows if len(row) > place and row[place]), "")
    stamps = Stamps(layout, chosen["time"].name, example) if ":" in example else None
    read = _read(layout, chosen, stamps)
    notes = [f"Rows without a time or a reading were left out: {read.skipped:,}."] if read.skipped else []
    if stamps:
        chosen["time"] = replace(chosen["time"], unit="s")
    elif meter == MONSOON and "time" not in stated and _is_mislabelled(chosen["time"], read.time):
        chosen["time"] = replace(chosen["time"], unit="s")
        notes.append("The time column says ms but holds seconds, as Monsoon's Python library writes it.")
    units = {name: column.unit or _evident_unit(column, read.typical[name], gauge) for name, column in chosen.items()}
    if gauge and units["current"] == "mA" and "current" not in stated:
        notes.append(f"This phone reports current in mA, not µA: its typical value is {read.typical['current']:g}.")
    to_watts = float(np.prod([UNITS[name][unit] for name, unit in units.items() if name != "time"]))
    if drawn.quantity == "current" and "voltage" not in chosen:
        to_watts *= volts or 0
        notes.append(f"Power is the log's current at {volts:g} V.")
    if read.typical["sign"] < 0:
        notes.append("The log's values are negative, which is taken to mean drawn from the supply.")
    to_seconds = UNITS["time"][units["time"]]
    is_unix = _UNIX_S[0] <= read.time[0] * to_seconds <= _UNIX_S[1]
    origin = float(read.time[0]) if is_unix or stamps else 0.0
    t_s, watts = _one_at_each_time(read.time, read.drawn)
    t_s -= origin
    t_s *= to_seconds
    watts *= to_watts * read.typical["sign"]
    plugged_s = None if read.plugged is None else (read.plugged - origin) * to_seconds
    return PowerSeries(t_s, watts, meter, gauge, origin * to_seconds if is_unix else None, plugged_s, tuple(notes))


def _read(layout: Layout, chosen: Mapping[str, Column], stamps: Stamps | None) -> _Read:
    names = [column.name for column in chosen.values()]
    charger = _charger_column(layout.header, names[1])
    # These grow in place, where joining the batches would hold each sample twice.
    times, drawn = array("d"), array("d")
    plugged, sizes, skipped = [], [], 0
    for batch, incomplete in batches_of(layout, [*names, *filter(None, [charger])], stamps):
        skipped += incomplete
        if not len(batch[LINE]):
            continue
        time, value = batch[names[0]], batch[names[1]]
        if "voltage" in chosen:
            volts = pd.Series(batch[chosen["voltage"].name]).ffill().bfill().to_numpy()
            if np.isnan(volts[0]):
                raise layout.mistake(int(batch[LINE][0]), "the voltage column is empty", "Remove it and use --voltage.")
            value = value * volts
        _check_order(layout, times[-1] if times else time[0], time, batch[LINE])
        times.frombytes(time.tobytes())
        drawn.frombytes(value.tobytes())
        sizes.append([np.nanmedian(np.abs(batch[name][:: 1 + len(time) // 500])) for name in names])
        if charger:
            plugged.append(time[_is_plugged(charger, batch[charger])])
    if not times or times[0] == times[-1]:
        raise UserError("it has no two readings at different times", "Check that the meter recorded, with full times.")
    time, value = np.frombuffer(times), np.frombuffer(drawn)
    typical = dict(zip(chosen, np.nanmedian(sizes, axis=0).tolist(), strict=True))
    typical["sign"] = -1 if np.count_nonzero(value < 0) > np.count_nonzero(value > 0) and value.sum() < 0 else 1
    return _Read(time, value, typical, np.concatenate(plugged) if charger else None, skipped)


def _check_order(layout: Layout, before: float, time: Floats, lines: Floats) -> None:
    back = np.diff(time, prepend=before) < 0
    if back.any():
        remedy = "Sort reordered rows by time; if the clock was set or the meter restarted, split the log."
        raise layout.mistake(int(lines[back.argmax()]), "time runs backwards", remedy)


def _charger_column(header: Sequence[str], measured: str) -> str | None:
    """A column that shows a charger: BatteryManager's own, or Monsoon's USB channel beside the main one."""
    usb = [name for name in header if name.startswith("usb") and name.endswith("(ma)") and measured.startswith("main")]
    own = [name for name in ("extra_plugged", "extra_status", "battery_property_status") if name in header]
    return next(iter([*own, *usb]), None)


def _is_plugged(name: str, values: Floats) -> Mask:
    if name.endswith("status"):
        return np.isin(values, _CHARGING_OR_FULL)
    usb = column_of(name)
    return values > (_USB_FEEDS_A / UNITS["current"][usb.unit] if usb and usb.unit else 0)


def _is_mislabelled(column: Column, time: Floats) -> bool:
    return column.unit == "ms" and (time[-1] - time[0]) / (len(time) - 1) < _FASTEST_MONSOON_MS / 2


def _evident_unit(column: Column, size: float, gauge: bool) -> str:
    sizes = _EVIDENT_GAUGE if gauge and column.quantity == "current" else _EVIDENT.get(column.quantity, {})
    for unit, (least, most) in sizes.items():
        if least <= size <= most:
            return unit
    units = list(UNITS[column.quantity])
    raise UserError(
        f"the unit of '{column.name}' is ambiguous: {size:g} may be {', '.join(units[:2])} or {units[2]}",
        f"Write it in the header, or pass for example --units {column.quantity}={units[1]}.",
    )


def _one_at_each_time(time: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Samples that share a time stamp, as those of one USB packet do, become their mean."""
    new = starts_group(time)
    if new.all():
        return time, values
    firsts = np.flatnonzero(new)
    return time[firsts], np.add.reduceat(values, firsts) / np.diff(firsts, append=len(time))
