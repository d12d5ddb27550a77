"""Reads the text form of the battery history: offsets up to Android 15, dates from 16."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache

from tracemix.recorder.formats.dumpsys.history import ITEM_NAMES, WORK_FOR_OTHERS, History, Item, Record
from tracemix.recorder.formats.dumpsys.lines import Lines
from tracemix.recorder.formats.dumpsys.values import (
    DURATION,
    STAMP,
    UID,
    UIDS_PER_USER,
    Calendar,
    duration_ms,
    parse_uid,
    stamp_ms,
)

RECORD = re.compile(
    rf"[ \t]*(?:({DURATION}) \(\d+\)|({STAMP})) "
    r"(?:\d{3}(?: [0-9a-f]{8})?(?: |$)|(?=RESET:|TIME:|START|SHUTDOWN|\*OVERFLOW))"
)
_COMMAND = re.compile(r"(RESET:)?TIME: ?([\d-]{19})|(START|SHUTDOWN)\b|\*(OVERFLOW)\*")
# A tag may hold spaces and quotes, so it ends only at a quote before a space.
_ITEM = re.compile(rf'([+-]?)([^\s=]+)(?:=(?:({UID}):"(.*?)(?:"(?= )|"?$)|(\S*)))?')
_DETAIL = re.compile(
    r"\s*(?:Details: |/proc/stat=|,? ?SubsystemPowerState|,? ?PlatformIdleStat|ext=|Stats: |NEXT: "
    r"|Battery History)| {16,}[A-Za-z(]"
)
_AFTER_HISTORY = re.compile(r"[A-Z][\w -]{3,60}:(?: \w+)?$|-----")
_UID_HEADING = re.compile(rf"  ({UID}):$")
_USED = frozenset(ITEM_NAMES.values())

_SMALLEST_JUMP_MS = 2000
_LONGEST_SILENCE_MS = 30 * 60_000


def read_text_history(lines: Lines) -> History:
    history = History()
    calendar = Calendar()
    has_header = False
    rest = iter(lines)
    for line in rest:
        if found := RECORD.match(line):
            try:
                ms = duration_ms(found[1]) if found[1] else calendar.running_ms(stamp_ms(found[2]))
            except ValueError:
                lines.reject()
                continue
            if found[2] and not history.records:
                history.first_stamp_ms = stamp_ms(found[2])
            history.records.append(_record(ms, line[found.end() :]))
            lines.understood += 1
        elif not history.records:
            has_header |= line.startswith("Battery History")
        elif _DETAIL.match(line):
            lines.understood += 1
        elif _AFTER_HISTORY.match(line):
            break
        else:
            lines.reject()
    else:
        # Android ends the history with an empty line.
        lines.cut_off |= has_header and not lines.last_was_empty
    _read_packages(rest, history)
    if history.first_stamp_ms is not None:
        _remove_clock_jumps(history)
    return history


def _read_packages(summary: Iterable[str], history: History) -> None:
    """The summary lists under a uid its own packages, and also those that ran something for it."""
    uids = defaultdict(set)
    uid = -1
    for line in summary:
        if line.startswith("    Apk "):
            uids[line[8:].removesuffix(":")].add(uid % UIDS_PER_USER)
        elif heading := _UID_HEADING.match(line):
            uid = parse_uid(heading[1])
    for package, its_uids in uids.items():
        if len(its_uids) == 1 and package not in WORK_FOR_OTHERS:
            history.add_package(its_uids.pop(), package)


def _record(ms: int, text: str) -> Record:
    command = _COMMAND.match(text)
    if not command:
        return Record(ms, _items(text))
    if not command[2]:
        return Record(ms, command=command[3] or command[4])
    wall_ms = None
    with contextlib.suppress(ValueError):
        wall = datetime.strptime(command[2], "%Y-%m-%d-%H-%M-%S").replace(tzinfo=UTC)
        wall_ms = int(wall.timestamp()) * 1000
    return Record(ms, command="RESET" if command[1] else "TIME", wall_ms=wall_ms)


@lru_cache(maxsize=8192)
def _items(text: str) -> tuple[Item, ...]:
    return tuple(
        Item(sign, name, parse_uid(uid) if uid else -1, tag or value)
        for sign, name, uid, tag, value in _ITEM.findall(text)
        if name in _USED
    )


def _remove_clock_jumps(history: History) -> None:
    """Dates follow the wall clock, which is set at TIME records and unknown across a restart.

    A step back there is a jump. So is a long step forward while the phone was awake, since a
    phone that is awake logs something; a sleep shows as `-running`, which may be printed late.
    """
    records = history.records
    shift = jumps = 0
    awake = False
    for index, record in enumerate(records):
        step = record.ms + shift - records[index - 1].ms if index else 0
        if record.command in ("TIME", "START", "RESET"):
            slept = not awake or any(later.ms < record.ms for later in records[index + 1 : index + 2])
            if step < -_SMALLEST_JUMP_MS or (step > _LONGEST_SILENCE_MS and not slept):
                shift -= step
                jumps += 1
        for item in record.items:
            if item.name == "running":
                awake = item.sign == "+"
        records[index] = record._replace(ms=record.ms + shift)
    if jumps:
        history.notes.append(f"The wall clock jumped {jumps} time(s); the jumps were taken out.")
