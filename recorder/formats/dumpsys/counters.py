"""Running totals of network, storage and CPU use, as a phone's shell can read them."""

import re
from typing import NamedTuple

from tracemix.recorder.formats.dumpsys.values import FIRST_APP_UID, UIDS_PER_USER

_NUMBERS = re.compile(r"\s*(\d+) (\d+) (\d+) (\d+) (\d+)\s*$")
_QTAGUID = re.compile(r"^\d+ (\S+) 0x0 (\d+) (\d+) (\d+) (\d+) (\d+) (\d+)", re.MULTILINE)
_SERIES = re.compile(r"\s*ident=.* uid=(-?\d+) set=(\w+) tag=(0x\w+)")
_BUCKET = re.compile(r"\s*st=(\d+) rb=(\d+) rp=(\d+) tb=(\d+) tp=(\d+)")
_STORAGE_ROW = re.compile(r"(\S+)((?: \d+){8,10})\s*$")
_STAT = re.compile(r"(\d+) \((.*)\) \S(?: -?\d+){10} (\d+) (\d+)(?: -?\d+){6} (\d+) ")
_ISOLATED = re.compile(r"/u(\d+)a(\d+)i(-?\d+)")
_FIRST_ISOLATED_UID = 99_000
# USER_HZ is 100 on every architecture that Android runs on.
TICK_NS = 10**7


class Traffic(NamedTuple):
    """Whole IP packets."""

    rx_bytes: int
    rx_packets: int
    tx_bytes: int
    tx_packets: int


class Stored(NamedTuple):
    """Bytes that reached the storage device or came from it; cached reads are not among them."""

    read: int
    written: int


class Task(NamedTuple):
    """A process or thread. `started_ns` is on the clock that counts from boot."""

    id: int
    name: str
    cpu_ns: int
    started_ns: int


def network_counters(text: str) -> dict[tuple[int, str], Traffic]:
    """By uid and by whatever else the source keeps apart, from any of three sources.

    They are the eBPF map in `dumpsys netstats` or `trafficcontroller`, xt_qtaguid, and the
    buckets of `dumpsys netstats --uid`. Tagged traffic repeats untagged traffic and is left out.
    """
    return _app_uid_map(text) or _qtaguid(text) or _buckets(text)


def _app_uid_map(text: str) -> dict[tuple[int, str], Traffic]:
    counters = {}
    for part in text.split("mAppUidStatsMap:")[1:]:
        for line in part.splitlines()[1:]:
            if found := _NUMBERS.match(line):
                uid, *totals = map(int, found.groups())
                counters[uid, ""] = Traffic(*totals)
            elif "rxBytes" not in line:
                break
    return counters


def _qtaguid(text: str) -> dict[tuple[int, str], Traffic]:
    return {
        (int(uid), f"{interface} {state}"): Traffic(*map(int, totals))
        for interface, uid, state, *totals in _QTAGUID.findall(text)
    }


def _buckets(text: str) -> dict[tuple[int, str], Traffic]:
    counters = {}
    uid, series = -1, ""
    for line in text.splitlines():
        if found := _SERIES.match(line):
            counts = found[3] == "0x0" and not found[2].startswith("DBG")
            uid, series = int(found[1]) if counts else -1, line
        elif uid >= 0 and (found := _BUCKET.match(line)):
            counters[uid, f"{series} {found[1]}"] = Traffic(*map(int, found.groups()[1:]))
    return counters


def storage_counters(text: str) -> dict[tuple[str, str], Stored]:
    """By package (or uid, or `shared:NAME`) and by record.

    `dumpsys storaged` lists a record for each span of time; `storaged -u` has one running total.
    """
    counters: dict[tuple[str, str], Stored] = {}
    record = ""
    for line in text.splitlines():
        if found := _STORAGE_ROW.match(line):
            numbers = [int(number) for number in found[2].split()]
            is_record = len(numbers) == 8
            read, written = (numbers[0::2], numbers[1::2]) if is_record else (numbers[2:7:4], numbers[3:8:4])
            # A package is listed once for each user of the phone.
            key = found[1], record if is_record else ""
            before = counters.get(key, Stored(0, 0))
            counters[key] = Stored(before.read + sum(read), before.written + sum(written))
        elif re.fullmatch(r"\d*,?\d+\s*", line):
            record = line.strip().rpartition(",")[2]
    return counters


def parse_task(line: str) -> Task | None:
    """A line of /proc/PID/stat or /proc/PID/task/TID/stat."""
    found = _STAT.match(line)
    if not found:
        return None
    return Task(int(found[1]), found[2], (int(found[3]) + int(found[4])) * TICK_NS, int(found[5]) * TICK_NS)


def isolated_owners(text: str) -> dict[int, int]:
    """The app behind each isolated uid (a WebView's renderer, say) in `dumpsys activity`."""
    return {
        int(user) * UIDS_PER_USER + _FIRST_ISOLATED_UID + int(isolated): (
            int(user) * UIDS_PER_USER + FIRST_APP_UID + int(app)
        )
        for user, app, isolated in _ISOLATED.findall(text)
    }
