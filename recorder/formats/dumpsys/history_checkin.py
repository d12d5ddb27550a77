"""Reads the check-in form of the battery history (`dumpsys batterystats -c`)."""

import csv
import re

from tracemix.recorder.formats.dumpsys.history import ITEM_NAMES, History, Item, Record
from tracemix.recorder.formats.dumpsys.lines import Lines
from tracemix.recorder.formats.dumpsys.values import UID, parse_uid

_RECORD = re.compile(r"\d\d?,h,(-?\d{1,12})(?::(?:(RESET:)?TIME:(-?\d{1,15})|(START|SHUTDOWN)|\*(OVERFLOW)\*)$|,|$)")
_TAG = re.compile(r'\d\d?,hsp,(\d{1,9}),(-?\d{1,10}),"?(.*?)"?$')
_PACKAGE = re.compile(r"\d\d?,0,i,uid,(\d{1,10}),([^,]+)")
_SUMMARY = re.compile(r"\d\d?,-?\d+,[a-z],\w+|,? ?SubsystemPowerState|-----")
_RESAVED = re.compile(r'(?:"\d\d?"|\d\d?(?!,\S))([,;\t])')
_NEXT = re.compile(r"NEXT: (\d{1,15})$")
# Once Android's pool of tags is full, a tag stands in the line itself, with its quotes doubled.
_ITEM = re.compile(rf'([+-]?)([^,=]+)(?:=(?:({UID}):"(.*?)(?:"(?=,[+-]?\w+(?:[=,]|$))|"?$)|([^,]*)))?')
_PLAIN_VALUES = {
    "brightness": {"0": "dark", "1": "dim", "2": "medium", "3": "light", "4": "bright"},
    "plug": {"n": "none"},
    "status": {"f": "full"},
}

Pool = dict[str, tuple[int, str]]


def read_checkin_history(lines: Lines) -> History:
    history = History(is_checkin=True)
    pool: Pool = {}
    known: dict[str, tuple[Item, ...] | None] = {}
    ms = 0
    for line in map(_as_printed, lines):
        if found := _RECORD.match(line):
            ms += int(found[1])
            text = line[found.end() :]
            if text not in known:
                known[text] = _items(text, pool)
            items = known[text]
            if items is None:
                lines.reject()
                continue
            command = found[4] or found[5] or ("RESET" if found[2] else "TIME" if found[3] else "")
            history.records.append(Record(ms, items, command, int(found[3]) if found[3] else None))
        elif found := _TAG.match(line):
            pool[found[1]] = (int(found[2]), re.sub(r"\\(.)", r"\1", found[3]))
        elif found := _PACKAGE.match(line):
            history.add_package(int(found[1]), found[2])
        elif found := _NEXT.match(line):
            history.next_ms = int(found[1])
        elif not _SUMMARY.match(line):
            if lines.understood:
                lines.reject()
            continue
        lines.understood += 1
    return history


def _as_printed(line: str) -> str:
    """Undo what a spreadsheet does to this .csv file: another separator, quoted cells, padded rows."""
    found = _RESAVED.match(line)
    if not found and not line.endswith(","):
        return line
    cells = next(csv.reader([line], delimiter=found[1][0] if found else ",", skipinitialspace=True))
    return ",".join(cells).rstrip(",")


def _items(text: str, pool: Pool) -> tuple[Item, ...] | None:
    """None if a tag is missing from the pool."""
    items = []
    for sign, short_name, uid, tag, value in _ITEM.findall(text):
        name = ITEM_NAMES.get(short_name)
        if name is None:
            continue
        if uid:
            items.append(Item(sign, name, parse_uid(uid), tag.replace('""', '"')))
        elif name in _PLAIN_VALUES or not value:
            items.append(Item(sign, name, text=_PLAIN_VALUES.get(name, {}).get(value, value)))
        elif value in pool:
            items.append(Item(sign, name, *pool[value]))
        elif name == "wake_lock":
            items.append(Item(sign, name))
        elif name != "stats":
            return None
    return tuple(items)
