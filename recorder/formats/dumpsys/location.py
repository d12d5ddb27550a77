"""The event log of `dumpsys location` (Android 12 and later), and its list of active requests."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from tracemix.errors import UserError
from tracemix.recorder.formats.base import Clock, Parsed
from tracemix.recorder.formats.dumpsys.holds import Hold, trace_of_holds
from tracemix.recorder.formats.dumpsys.lines import Lines
from tracemix.recorder.formats.dumpsys.values import (
    DURATION,
    MS_NS,
    PACKAGE,
    STAMP,
    Calendar,
    duration_ms,
    in_2000_ns,
    stamp_ms,
    work_source,
)
from tracemix.traces.table import MAX_TIME_NS, Meta, Source

NAME = "dumpsys location"
REGISTRATION = re.compile(r"(\w+) provider ([+-])registration ((\d{1,10})/([\w.]+)\S*)(?: -> (.*))?")
_ENTRY = re.compile(rf"\s*(?:\d{{4}}-)?({STAMP}): (.*)")
_PROVIDER = re.compile(r"\s*(\w+) provider(?: \[\w+\])?:$")
_LISTENER = re.compile(r"\s*((\d{1,10})/([\w.]+)\S*) (?:\{[^}]*\} |\[\w+\] )*(Request\[.*)")
_OLD_RECORD = re.compile(r"\s*UpdateRecord\[(\w+) ([\w.]+) ?\((\d{1,10})[^)]*\):? (.*)")
_ANDROID_11_RECORD = re.compile(r"\s*UpdateRecord\[(\w+) (\d{1,10})/([\w.]+)\S* (.*)")
_INTERVAL = re.compile(rf"(?:@|requested=)({DURATION})")
_NAMED_BENEFICIARY = re.compile(r"[{ ](\d{1,10}) ([\w.]+)(?=[,}]| chains)")


class Request(NamedTuple):
    """`key` tells one registration from another; `beneficiaries` is its work source, or its owner."""

    provider: str
    key: str
    interval_ms: int
    beneficiaries: tuple[int, ...]


class Entry(NamedTuple):
    """A line of the log. `sign` is + or - for a registration, which `request` then describes."""

    stamp: int
    sign: str = ""
    request: Request | None = None


@dataclass
class LocationDump:
    log: list[Entry] = field(default_factory=list)
    active: list[Request] = field(default_factory=list)
    uids: dict[str, int] = field(default_factory=dict)


def read_location(lines: Lines) -> LocationDump:
    dump = LocationDump()
    provider = ""
    log_indent: int | None = None
    for line in lines:
        indent = len(line) - len(line.lstrip())
        entry = _ENTRY.match(line)
        if entry and (log_indent is not None or REGISTRATION.match(entry[2])):
            _add_entry(dump, entry, lines)
        elif log_indent is not None and indent > log_indent:
            lines.reject()
        else:
            log_indent = indent if line.lstrip() == "Event Log:" else None
            if found := _PROVIDER.match(line):
                provider = found[1]
            elif (found := _LISTENER.match(line)) and provider and "(inactive)" not in line:
                dump.active.append(_request(dump, provider, *found.groups()))
            elif found := _OLD_RECORD.match(line):
                dump.active.append(_request(dump, found[1], found[2], found[3], found[2], found[4]))
            elif found := _ANDROID_11_RECORD.match(line):
                dump.active.append(_request(dump, found[1], found[3], found[2], found[3], found[4]))
    return dump


def _add_entry(dump: LocationDump, entry: re.Match[str], lines: Lines) -> None:
    try:
        stamp = stamp_ms(entry[1])
    except ValueError:
        lines.reject()
        return
    lines.understood += 1
    if found := REGISTRATION.match(entry[2]):
        request = _request(dump, found[1], found[3], found[4], found[5], found[6] or "")
        dump.log.append(Entry(stamp, found[2], request))
    else:
        dump.log.append(Entry(stamp))


def _request(dump: LocationDump, provider: str, key: str, uid: str, package: str, text: str) -> Request:
    for its_uid, name in [(uid, package), *_NAMED_BENEFICIARY.findall(text)]:
        if PACKAGE.fullmatch(name):
            dump.uids.setdefault(name, int(its_uid))
    interval = _INTERVAL.search(text)
    interval_ms = min(abs(duration_ms(interval[1])), MAX_TIME_NS // MS_NS) if interval else 0
    return Request(provider.lower(), key, interval_ms, work_source(text) or (int(uid),))


def is_passive(resource: str) -> bool:
    """Such a request switches nothing on, and would hide the others in the time covered."""
    return resource.startswith("passive/")


def holds_of(request: Request, start: int, end: int) -> list[Hold]:
    resource = f"{request.provider}/{request.key}"
    if is_passive(resource):
        return []
    return [Hold("location", uid, resource, start, end, request.interval_ms * MS_NS) for uid in request.beneficiaries]


def pair_requests(timed: Iterable[tuple[int, Entry]], before: Iterable[Request], start: int, end: int) -> list[Hold]:
    """Pair registrations; those in `before` were made before `start`. A second one replaces the first."""
    holds = []
    open_requests = {request[:2]: holds_of(request, start, end) for request in before}
    for ms, entry in timed:
        if entry.request is None:
            continue
        for hold in open_requests.pop(entry.request[:2], ()):
            hold.end = ms
            holds.append(hold)
        if entry.sign == "+":
            open_requests[entry.request[:2]] = holds_of(entry.request, ms, end)
    return holds + [hold for still_open in open_requests.values() for hold in still_open]


def parse_location(lines: Lines) -> Parsed:
    dump = read_location(lines)
    if not dump.log:
        raise UserError(
            "this `dumpsys location` holds no event log, which Android keeps from version 12",
            "Import `adb shell dumpsys batterystats -c` instead",
        )
    calendar = Calendar()
    times = [calendar.running_ms(entry.stamp) for entry in dump.log]
    start, end = min(times), max(times)
    first_mention = {entry.request[:2]: entry for entry in reversed(dump.log) if entry.request}
    before = [entry.request for entry in first_mention.values() if entry.request and entry.sign == "-"]
    before += [request for request in dump.active if request[:2] not in first_mention]
    holds = pair_requests(zip(times, dump.log, strict=True), before, start, end)
    trace = trace_of_holds(holds, start, end, Meta(sources={"location": Source(NAME)}))
    clock = Clock(local_ns=in_2000_ns(dump.log[times.index(start)].stamp), lacks="year")
    return lines.parsed(NAME, trace, clock=clock, uids=dump.uids, rank=55)
