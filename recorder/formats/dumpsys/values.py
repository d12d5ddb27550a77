"""How Android prints uids, durations and times of day."""

import re
from collections.abc import Iterable
from datetime import date
from functools import lru_cache

MS_NS = 10**6
DAY_MS = 86_400_000
UIDS_PER_USER = 100_000
FIRST_APP_UID = 10_000

UID = r"-?\d{1,10}|u\d{1,4}(?:ai|[ais])\d{1,5}"
DURATION = r"[+-]?(?:\d{1,4}d)?(?:\d\d?h)?(?:\d\d?m)?(?:\d\d?s)?\d{1,3}ms|0"
STAMP = r"[01]\d-[0-3]\d [0-2]\d:[0-5]\d:[0-6]\d(?:\.\d{3})?"
PACKAGE = re.compile(r"android|[A-Za-z]\w*(?:\.[A-Za-z]\w*)+", re.ASCII)

_UID = re.compile(r"u(\d{1,4})(ai|[ais])(\d{1,5})")
_UID_BASES = {"s": 0, "a": FIRST_APP_UID, "ai": 90_000, "i": 99_000}
_DURATION_PART = re.compile(r"(\d+)(ms|[dhms])")
_UNIT_MS = {"d": DAY_MS, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
_LEAP_DAY = 59


@lru_cache(maxsize=4096)
def parse_uid(text: str) -> int:
    """A uid that matches `UID`: 10132 for "u0a132"."""
    if found := _UID.fullmatch(text):
        return int(found[1]) * UIDS_PER_USER + _UID_BASES[found[2]] + int(found[3])
    return int(text)


def duration_ms(text: str) -> int:
    """A duration that matches `DURATION`, such as "+1d02h03m04s005ms"."""
    total = sum(int(number) * _UNIT_MS[unit] for number, unit in _DURATION_PART.findall(text))
    return -total if text.startswith("-") else total


@lru_cache(maxsize=1024)
def _day_of_year(month_day: str) -> int:
    return (date(2000, int(month_day[:2]), int(month_day[3:])) - date(2000, 1, 1)).days


def time_of_day_ms(text: str) -> int:
    """Of "12:34:56" or "12:34:56.789"."""
    seconds = int(text[:2]) * 3600 + int(text[3:5]) * 60 + int(text[6:8])
    return seconds * 1000 + int(text[9:] or 0)


def stamp_ms(text: str) -> int:
    """A time that matches `STAMP`, since New Year of a leap year. ValueError for no such day."""
    return _day_of_year(text[:5]) * DAY_MS + time_of_day_ms(text[6:])


def in_2000_ns(stamp: int) -> int:
    """A result of `stamp_ms` as the `local_ns` of a clock that lacks the year."""
    return ((date(2000, 1, 1) - date(1970, 1, 1)).days * DAY_MS + stamp) * MS_NS


class Calendar:
    """Turns a log's `stamp_ms` values into one count that runs on through February and New Year."""

    def __init__(self) -> None:
        self._last: int | None = None
        self._shift = 0

    def running_ms(self, stamp: int) -> int:
        day, last = stamp // DAY_MS, self._last
        if last is not None and last != day:
            if abs(day - last) > 300:
                self._shift += 366 * DAY_MS * (1 if day < last else -1)
            elif min(day, last) < _LEAP_DAY < max(day, last):
                self._shift -= DAY_MS if day > last else -DAY_MS
        self._last = day
        return stamp + self._shift


def uids_by_package(packages: dict[int, set[str]], active: Iterable[int]) -> dict[str, int]:
    """Name the `active` uids from the packages of each app id.

    An app that ran for several users (a work profile, a clone) is `package@user` from the second.
    """
    users: dict[int, list[int]] = {}
    for uid in sorted(set(active)):
        users.setdefault(uid % UIDS_PER_USER, []).append(uid // UIDS_PER_USER)
    names = {}
    for app_id, its_packages in packages.items():
        for place, user in enumerate(users.get(app_id, [0])):
            for package in sorted(its_packages):
                names[f"{package}@{user}" if place else package] = user * UIDS_PER_USER + app_id
    return names


def work_source(text: str) -> tuple[int, ...]:
    """The uids that the `WorkSource{...}` in `text` names as beneficiaries; a chain's is its first."""
    plain, _, chains = text.partition("WorkSource{")[2].partition("chains=")
    uids = re.findall(r"(?:^|, )(\d{1,10})", plain.partition("}")[0])
    return tuple(dict.fromkeys(map(int, uids + re.findall(r"WorkChain\{\((\d{1,10})", chains))))
