"""Sensor registrations in `dumpsys sensorservice` and scans in `dumpsys bluetooth_manager`.

Both print their times to the second, and keep only the latest entries.
"""

import re
from typing import NamedTuple

from tracemix.recorder.formats.dumpsys.values import stamp_ms, time_of_day_ms

_SENSOR = re.compile(r"^(0x[0-9a-f]{8})\) .*?type: *(?:[\w.]*\.)?(\w+)\(", re.MULTILINE)
_REGISTRATION = re.compile(
    r"^(?:\d\d-\d\d )?(\d\d:\d\d:\d\d(?:\.\d{3})?) ([+-]) (0x[0-9a-f]{8}) pid= *(\d+) uid= *(\d+)(.*)", re.MULTILINE
)
_PERIOD = re.compile(r"samplingPeriod= *(\d{1,12})us")
_CONNECTION = re.compile(r"\| uid (\d+) \|")
_CONNECTED_SENSOR = re.compile(r" (0x[0-9a-f]{8}) \| (?:status|first flush)")
_SCANNER = re.compile(r" *([A-Za-z][\w.]*)(?::(\d+))?(?: \(.*\))?$")
_SCAN = re.compile(r" +(?:\d{4}[/-])?([01]\d)[/-]([0-3]\d) (\d\d:\d\d:\d\d(?:\.\d{3})?) - (\d{1,12})ms")
_SCAN_MODE = re.compile(r"ScanMode=(LOW_POWER|BALANCED|LOW_LATENCY|OPPORTUNISTIC)")


class Registration(NamedTuple):
    time_of_day_ms: int
    sign: str
    handle: str
    pid: int
    uid: int
    period_ns: int


class SensorDump(NamedTuple):
    """`log` is oldest first; `active` holds a uid and a handle for each sensor in use now."""

    types: dict[str, str]
    log: list[Registration]
    active: set[tuple[int, str]]


class Scan(NamedTuple):
    """`app` is a package, or a uid where several packages share one."""

    app: str
    stamp: int
    duration_ms: int
    mode: str
    ongoing: bool


def read_sensors(text: str) -> SensorDump:
    log = []
    for time, sign, handle, pid, uid, rest in reversed(_REGISTRATION.findall(text)):
        if "result=" not in rest or "result=OK" in rest:
            period = _PERIOD.search(rest)
            period_ns = int(period[1]) * 1000 if period else 0
            log.append(Registration(time_of_day_ms(time), sign, handle, int(pid), int(uid), period_ns))
    active = set()
    uid = None
    for line in text.splitlines():
        if found := _CONNECTION.search(line):
            uid = int(found[1])
        elif uid is not None and (found := _CONNECTED_SENSOR.search(line)):
            active.add((uid, found[1]))
    return SensorDump(dict(_SENSOR.findall(text)), log, active)


def read_scans(text: str) -> list[Scan]:
    scans: list[Scan] = []
    app, previous, ongoing = "", "", False
    for line in text.splitlines():
        if "LE scans (started/stopped)" in line:
            scanner = _SCANNER.match(previous)
            app, ongoing = (scanner[2] or scanner[1]) if scanner else "", False
        elif line.lstrip().startswith("Ongoing"):
            ongoing = True
        elif app and (found := _SCAN.match(line)):
            try:
                stamp = stamp_ms(f"{found[1]}-{found[2]} {found[3]}")
            except ValueError:
                continue
            mode = "opportunistic" if " Opp " in line else "ble"
            scans.append(Scan(app, stamp, int(found[4]), mode, ongoing))
        elif scans and (found := _SCAN_MODE.search(line)) and _SCAN.match(previous):
            scans[-1] = scans[-1]._replace(mode=found[1].lower())
        previous = line
    return scans
