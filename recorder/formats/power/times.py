"""The time column of a meter's log where it holds dates or times of day."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tracemix.recorder.formats.delimited import Layout, refuse_rows
from tracemix.traces.power import Floats

_DAY_S = 86_400
_CLOCK = (
    r"(?i)^(?P<date>.*?)(?:(?P<hours>\d{1,2}):)?(?P<minutes>\d{1,2}):(?P<seconds>\d\d(?:[.,]\d+)?)"
    r"\s*(?P<half>[ap]m)?(?P<rest>[^:]*)$"
)
_WITH_ZONE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d(:?\d\d)?)")


class Stamps:
    """Turns batch after batch of stamps into seconds.

    Only ISO 8601 with a zone gives Unix time. Elsewhere the date's spelling is never guessed at:
    the time of day is read, and a day is added wherever the date changes.
    """

    def __init__(self, layout: Layout, name: str, example: str) -> None:
        self.layout, self.name = layout, name
        self.is_unix = bool(_WITH_ZONE.fullmatch(example))
        self._last: tuple[str, float, int] | None = None

    def seconds(self, batch: Any) -> Floats:
        """NaN where a cell is empty."""
        text = batch[self.name]
        filled = np.asarray(pc.not_equal(text, ""))
        seconds = np.full(len(text), np.nan)
        if filled.any():
            batch = batch.filter(filled)
            seconds[filled] = self._unix(batch) if self.is_unix else self._by_clock(batch)
        return seconds

    def _refuse(self, batch: Any, wrong: Any, problem: str) -> None:
        remedy = "Write times as seconds, or like 2024-05-31 14:03:07.250."
        refuse_rows(self.layout, batch, self.name, wrong, problem, remedy)

    def _unix(self, batch: Any) -> Floats:
        try:
            return np.asarray(batch[self.name].cast(pa.timestamp("ns", "UTC")).cast(pa.int64()), np.float64) / 1e9
        except pa.ArrowInvalid:
            regular = pc.match_substring_regex(batch[self.name], f"^{_WITH_ZONE.pattern}$")
            self._refuse(batch, pc.invert(regular), "which is not written like the first time")
            self._refuse(batch, regular, "and it or a time soon after it is not a real date")
            raise

    def _by_clock(self, batch: Any) -> Floats:
        parts = pc.extract_regex(batch[self.name], _CLOCK)
        self._refuse(batch, parts.is_null(), "which is not a time")
        hours, minutes, seconds, half = (parts.field(name) for name in ("hours", "minutes", "seconds", "half"))
        two_parts = pc.and_(pc.equal(hours, ""), pc.less(pc.binary_length(seconds), 3))
        self._refuse(batch, two_parts, "which may be hours and minutes, or minutes and seconds")
        hour = np.asarray(pc.utf8_lpad(hours, 1, "0").cast(pa.float64()))
        hour = np.where(np.asarray(pc.equal(half, "")), hour, hour % 12)
        hour += 12 * np.asarray(pc.equal(pc.utf8_lower(half), "pm"))
        clock = hour * 3600 + np.asarray(minutes.cast(pa.float64())) * 60
        clock += np.asarray(pc.replace_substring(seconds, ",", ".").cast(pa.float64()))
        dates = pc.utf8_rtrim_whitespace(parts.field("date"))
        date, before, days = self._last or (dates[0].as_py(), clock[0], 0)
        changed = np.asarray(pc.not_equal(dates, pa.concat_arrays([pa.array([date]), dates[:-1]])))
        day = days + np.cumsum(changed | (np.diff(clock, prepend=before) < -_DAY_S * 0.9))
        self._last = (dates[-1].as_py(), clock[-1], day[-1])
        return np.asarray(clock + day * _DAY_S, np.float64)
