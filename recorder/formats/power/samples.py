"""The numbers in a meter's log, column by column, before units are applied."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tracemix.errors import UserError
from tracemix.recorder.formats.delimited import LINE, Layout, numbers, refuse_rows, text_batches
from tracemix.recorder.formats.power.times import Stamps
from tracemix.traces.power import Floats
from tracemix.traces.room import check_memory

MAX_SAMPLES = 200_000_000
_BYTES_A_SAMPLE = 20  # at the peak, beyond what has been read
_FEWER = "Log at a lower rate, or split the log."
_UNSUPPORTED = -(2**31)  # BatteryManager's value for a property that the phone lacks


def is_split_at_decimal_commas(layout: Layout) -> bool:
    """Monsoon's PowerTool uses the comma for both jobs in some locales, so each number fills two cells."""
    width = 2 * sum(map(bool, layout.header))
    rows = layout.rows[:-1] or layout.rows  # the last may be cut off
    return bool(rows) and all(
        sum(map(bool, row)) == width and all(re.fullmatch(r"-?\d+", cell) for cell in row[:width]) for row in rows
    )


def batches_of(layout: Layout, names: Sequence[str], stamps: Stamps | None) -> Iterator[tuple[dict[str, Floats], int]]:
    """The named columns, of the rows with a number in the first two, and how many rows had none. Empty is NaN."""
    split = is_split_at_decimal_commas(layout)
    count = 0
    for batch in _joined_batches(layout, names) if split else text_batches(layout, names):
        count += len(batch)
        if count > MAX_SAMPLES:
            raise UserError(f"it has more than {MAX_SAMPLES:,} samples", _FEWER)
        check_memory(count * _BYTES_A_SAMPLE, "it has too many samples to hold", _FEWER)
        values = {
            name: stamps.seconds(batch)
            if stamps and name == stamps.name
            else numbers(replace(layout, decimal=".") if split else layout, batch, name).to_numpy(zero_copy_only=False)
            for name in names
        }
        for name, column in values.items():
            refuse_rows(layout, batch, name, np.abs(column) > 1e20, "which no meter gives", "Remove the line.")
        time, reading = values[names[0]], values[names[1]]
        known = np.isfinite(time) & np.isfinite(reading) & (reading != _UNSUPPORTED)
        values[LINE] = batch[LINE].to_numpy()
        incomplete = len(known) - int(np.count_nonzero(known))
        yield {name: column[known] for name, column in values.items()} if incomplete else values, incomplete


def _joined_batches(layout: Layout, names: Sequence[str]) -> Iterator[Any]:
    halves = {name: (name, f"decimals of {name}") for name in layout.header if name}
    header = tuple(half for pair in halves.values() for half in pair)
    wide = replace(layout, header=header + ("",) * (len(layout.rows[0]) - len(header)))
    for batch in text_batches(wide, [half for name in names for half in halves[name]]):
        joined = []
        for whole, decimals in (halves[name] for name in names):
            # A spreadsheet takes 691,050 for 691 and 50, and saves what would read as 691.5.
            digits = pc.binary_length(batch[decimals])
            uneven = pc.not_equal(digits, len(layout.rows[0][header.index(decimals)]))
            problem = "which has not as many digits as in the first row"
            refuse_rows(wide, batch, decimals, uneven, problem, "Use the file as the meter's program wrote it.")
            joined.append(pc.binary_join_element_wise(batch[whole], batch[decimals], "."))
        yield pa.record_batch([*joined, batch[LINE]], [*names, LINE])
