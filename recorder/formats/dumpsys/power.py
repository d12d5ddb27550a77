"""The wake lock log of `dumpsys power` (Android 11 and later), and its list of held locks."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from tracemix.errors import UserError
from tracemix.recorder.formats.base import Clock, Parsed
from tracemix.recorder.formats.dumpsys.holds import Hold, trace_of_holds
from tracemix.recorder.formats.dumpsys.lines import Lines
from tracemix.recorder.formats.dumpsys.values import (
    DURATION,
    PACKAGE,
    STAMP,
    UIDS_PER_USER,
    Calendar,
    duration_ms,
    in_2000_ns,
    stamp_ms,
    work_source,
)
from tracemix.traces.table import Meta, Source

NAME = "dumpsys power"
EVENT = re.compile(rf"[ \t]*({STAMP}) - (\d{{1,10}}|---)(?: \(([^()]*)\))? - (ACQ|REL) ?(.*)")
_FLAGS = re.compile(r"(.*?) ?\(([a-z-]+)(?:,[a-z,-]*)?\)")
_HELD = re.compile(r"\s*(\w+)_WAKE_LOCK +'(.*)' (.*)\(uid=(\d{1,10})(.*)")
_AGE = re.compile(rf"ACQ=({DURATION})")
_FOOTER = re.compile(rf"\s*(?:-$|Events: |Buffer, |Tag Database|{STAMP} - RESET)")
_CLASSES = {"screen-bright": "bright", "screen-dim": "dim", "prox": "proximity", "proximity-screen-off": "proximity"}
# Android holds this lock for the few milliseconds in which it sets the wall clock.
_CLOCK_SETTER = (1000, "time_detector")
_SMALLEST_JUMP_MS = 2000


class Event(NamedTuple):
    """`level` is the lock's resource class where it is acquired, and "" where it is released."""

    stamp: int
    uid: int
    tag: str
    level: str


class HeldLock(NamedTuple):
    """`beneficiaries` are the uids that the lock is held for: its work source, or else its owner."""

    uid: int
    tag: str
    level: str
    age_ms: int | None
    beneficiaries: tuple[int, ...]


@dataclass
class PowerDump:
    """Android 16 keeps two logs. `held` is None if the dump has no list of held locks."""

    logs: list[list[Event]] = field(default_factory=list)
    held: list[HeldLock] | None = None
    uids: dict[str, int] = field(default_factory=dict)


def read_power(lines: Lines) -> PowerDump:
    dump = PowerDump()
    in_log = False
    for line in lines:
        if found := EVENT.match(line):
            if not in_log:
                dump.logs.append([])
            in_log = True
            _add_event(dump, found, lines)
        elif in_log and _FOOTER.match(line):
            in_log = "Events: " not in line
        elif in_log and line[0].isspace():
            lines.reject()
        else:
            in_log = False
            if line.lstrip().startswith("Wake Locks: size="):
                dump.held = dump.held or []
            elif dump.held is not None and (found := _HELD.match(line)) and "DISABLED" not in found[3]:
                dump.held.append(_held_lock(found))
    lines.cut_off |= in_log
    return dump


def _add_event(dump: PowerDump, found: re.Match[str], lines: Lines) -> None:
    stamp, uid, package, action, tag = found.groups()
    level = ""
    if action == "ACQ":
        flags = _FLAGS.fullmatch(tag)
        tag, level = (flags[1], _CLASSES.get(flags[2], flags[2])) if flags else (tag, "partial")
    try:
        # The log forgets old tags together with their uids, so such lines cannot be paired.
        if uid != "---":
            dump.logs[-1].append(Event(stamp_ms(stamp), int(uid), tag, level))
    except ValueError:
        lines.reject()
        return
    lines.understood += 1
    if package and uid != "---" and PACKAGE.fullmatch(package):
        known = dump.uids.setdefault(package, int(uid))
        if known != int(uid):
            dump.uids[f"{package}@{int(uid) // UIDS_PER_USER}"] = int(uid)


def _held_lock(found: re.Match[str]) -> HeldLock:
    level = found[1].lower().replace("_", "-")
    age = _AGE.search(found[3])
    uid = int(found[4])
    return HeldLock(
        uid,
        found[2],
        _CLASSES.get(level, level),
        -duration_ms(age[1]) if age else None,
        work_source(found[5]) or (uid,),
    )


def parse_power(lines: Lines) -> Parsed:
    dump = read_power(lines)
    logs = [kept for log in dump.logs if (kept := _without_lost_releases(log, dump.held))]
    if not logs:
        raise UserError(
            "this `dumpsys power` holds no wake lock log, which Android keeps from version 11",
            "Import `adb shell dumpsys batterystats -c` instead",
        )
    events = [event for log in dump.logs for event in log]
    acquired = sum(bool(event.level) for event in events)
    timelines, jumps = _timelines(logs)
    # Each log is a ring of its own, so only the time that all of them cover is known.
    first = max(range(len(logs)), key=lambda index: timelines[index][0])
    start, end = timelines[first][0], max(max(times) for times in timelines)
    holds = [hold for log, times in zip(logs, timelines, strict=True) for hold in _pair(log, times, end)]
    still_open = {(hold.uid, hold.resource) for hold in holds if hold.end == end}
    holds += [
        Hold("wakelock", lock.uid, f"{lock.level}/{lock.tag}", start, end)
        for lock in dump.held or ()
        if (lock.age_ms or 0) > end - start and (lock.uid, f"{lock.level}/{lock.tag}") not in still_open
    ]
    notes = []
    if lost := len(events) - sum(map(len, logs)):
        notes.append(f"{lost} wake locks whose release is no longer in the log were left out.")
    if jumps:
        notes.append(f"The wall clock jumped {jumps} time(s); the jumps were taken out.")
    if len(logs) > 1:
        notes.append("The trace holds the time that both of the phone's wake lock logs cover.")
    trace = trace_of_holds(holds, start, end, Meta(sources={"wakelock": Source(NAME)}, notes=notes))
    clock = Clock(local_ns=in_2000_ns(logs[first][-1].stamp - (timelines[first][-1] - start)), lacks="year")
    figures = {"acquired": acquired, "released": len(events) - acquired, "logs": len(dump.logs)}
    return lines.parsed(NAME, trace, clock=clock, uids=dump.uids, figures=figures, rank=55)


def _without_lost_releases(log: list[Event], held: list[HeldLock] | None) -> list[Event]:
    """Drop acquisitions that no release answers, unless the lock is still held.

    Android 15 and 16 keep acquisitions that fell out of the ring, but not always their releases.
    """
    unanswered: defaultdict[tuple[int, str], list[int]] = defaultdict(list)
    for index, event in enumerate(log):
        waiting = unanswered[event.uid, event.tag]
        if event.level:
            waiting.append(index)
        elif waiting:
            waiting.pop()
    first_release = next((index for index, event in enumerate(log) if not event.level), 0)
    held_now = {(lock.uid, comparable_tag(lock.tag)) for lock in held or ()}
    lost = set()
    for (uid, tag), waiting in unanswered.items():
        if waiting and (waiting[-1] >= first_release if held is None else (uid, comparable_tag(tag)) in held_now):
            waiting.pop()
        lost.update(waiting)
    return [event for index, event in enumerate(log) if index not in lost]


def comparable_tag(tag: str) -> str:
    """The log shortens the dotted names in tags such as `*job*/com.example/.Sync`."""
    return tag.rpartition(".")[2] if tag.startswith("*") else tag


def _timelines(logs: list[list[Event]]) -> tuple[list[list[int]], int]:
    """Each event's time with the wall clock's jumps taken out, counted back from the logs' ends."""
    timelines, jumps = [], 0
    ends = Calendar()
    for log in logs:
        calendar = Calendar()
        times: list[int] = []
        shift = 0
        setting_clock = False
        for event in log:
            ms = calendar.running_ms(event.stamp) + shift
            step = ms - times[-1] if times else 0
            if step < -_SMALLEST_JUMP_MS or (step > _SMALLEST_JUMP_MS and setting_clock):
                shift, ms, jumps = shift - step, ms - step, jumps + 1
            if (event.uid, event.tag) == _CLOCK_SETTER:
                setting_clock = bool(event.level)
            times.append(ms)
        back = ends.running_ms(log[-1].stamp) - times[-1]
        timelines.append([ms + back for ms in times])
    return timelines, jumps


def _pair(log: list[Event], times: list[int], end: int) -> list[Hold]:
    """As in Android's own statistics, a second acquisition of an open lock starts nothing."""
    holds = []
    open_locks: dict[tuple[int, str], Hold] = {}
    for event, ms in zip(log, times, strict=True):
        key = (event.uid, event.tag)
        if not event.level:
            if hold := open_locks.pop(key, None):
                hold.end = ms
        elif key not in open_locks:
            open_locks[key] = Hold("wakelock", event.uid, f"{event.level}/{event.tag}", ms, end)
            holds.append(open_locks[key])
    return holds
