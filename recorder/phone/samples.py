"""Reads what the sampler wrote, and ties the phone's wall clock to the clock that counts from boot."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from pathlib import Path

from tracemix.recorder.formats.dumpsys.values import DAY_MS, MS_NS, stamp_ms

_JUMP_NS = 200 * MS_NS
_ZONE = re.compile(r"([+-])(\d\d)(\d\d)\n")


@dataclass
class Sample:
    """One run of a probe, from `ns` to `end_ns` since boot. `offset_ns` is UTC less that clock."""

    name: str
    ns: int
    offset_ns: int
    end_ns: int = 0
    text: str = ""

    @property
    def ms(self) -> int:
        return self.ns // MS_NS

    @property
    def middle_ns(self) -> int:
        return (self.ns + self.end_ns) // 2

    def ms_of_stamp(self, stamp: int, *, dated: bool = True) -> int:
        """When since boot a local time in this sample's text was. The text must begin with `date +%z`."""
        zone = _ZONE.match(self.text)
        zone_ms = (int(zone[1] + zone[2]) * 60 + int(zone[1] + zone[3])) * 60_000 if zone else 0
        local_ms = (self.ns + self.offset_ns) // MS_NS + zone_ms
        if not dated:
            ahead = (self.end_ns - self.ns) // MS_NS + 1000
            return self.ms + ahead - (local_ms + ahead - stamp) % DAY_MS
        today, time_of_day = divmod(local_ms, DAY_MS)
        return self.ms - _days_ago(stamp // DAY_MS, today) * DAY_MS + stamp % DAY_MS - time_of_day


@lru_cache(maxsize=1024)
def _days_ago(day_of_year: int, today: int) -> int:
    """The latest such day up to tomorrow, which a dump that runs over midnight can hold."""
    for back in range(-1, 366):
        day = date(1970, 1, 1) + timedelta(today - back)
        if stamp_ms(f"{day:%m-%d} 00:00:00") == day_of_year * DAY_MS:
            break
    return back


class Samples:
    """The whole samples of a file that may still be growing, by the name of their probe."""

    def __init__(self, path: Path, token: str) -> None:
        self.all = list(_read(path, token)) if path.exists() else []
        self._by_name = defaultdict(list)
        for sample in self.all:
            self._by_name[sample.name].append(sample)
        self.jumps = self._sharpen_offsets()

    def __getitem__(self, name: str) -> list[Sample]:
        return self._by_name[name]

    def boot_ns_of(self, utc_ns: int) -> int:
        """By the setting of the wall clock that was in force nearest to that time."""
        return utc_ns - min(self.all, key=lambda sample: abs(sample.ns + sample.offset_ns - utc_ns)).offset_ns

    def _sharpen_offsets(self) -> int:
        """Uptime is rounded down and read first, so between two jumps the least offset is the truest."""
        runs: list[list[Sample]] = []
        for sample in self.all:
            if not runs or abs(sample.offset_ns - runs[-1][-1].offset_ns) > _JUMP_NS:
                runs.append([])
            runs[-1].append(sample)
        for run in runs:
            least = min(sample.offset_ns for sample in run)
            for sample in run:
                sample.offset_ns = least
        return max(len(runs) - 1, 0)


def _read(path: Path, token: str) -> Iterator[Sample]:
    heading = re.compile(rf"{re.escape(token)} (\S+) (\d+)\.(\d\d) (\d+)\.(\d{{6}})\n")
    sample, lines = None, list[str]()
    with path.open(encoding="utf-8", errors="replace", newline="\n") as file:
        for line in file:
            found = heading.match(line)
            if not found:
                lines.append(line)
                continue
            ns = int(found[2] + found[3]) * 10**7
            if found[1] != ".":
                sample, lines = Sample(found[1], ns, int(found[4] + found[5]) * 1000 - ns), []
            elif sample:
                sample.end_ns, sample.text = ns, "".join(lines)
                yield sample
                sample = None
