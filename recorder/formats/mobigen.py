"""MobiGen logs, which Mobibench replays: thread, microseconds, call, arguments and result on each line."""

import re
from collections import Counter
from collections.abc import Sequence
from operator import itemgetter

from tracemix.recorder.formats.base import Format, Input, Options, Parsed, Progress, check_import_memory
from tracemix.traces.labels import file_label
from tracemix.traces.table import FILE_KINDS, Meta, Source, make_trace, sources_for
from tracemix.traces.text import read_lines

_LINE = re.compile(r"\s*(\d{1,9})\s+(-?\d{1,13})\s+([a-z]\w*)\s+(\S.*?)\s(-?\d{1,15})\s*")
_SIGN = re.compile(
    r"^\d+[ \t]+\d+[ \t]+(?:open|p?read|p?write|close|fsync|f?stat|access)\w*[ \t]+\S.*[ \t]-?\d+\s*$", re.MULTILINE
)
_KINDS = {
    "open": "file_open",
    "read": "file_read",
    "write": "file_write",
    "sync": "file_sync",
    "close": "file_close",
    "unlink": "file_delete",
}
# MobiGen writes this line itself before the first use of each descriptor.
_INVENTED_OPEN = "/data/data O_WRONLY|O_CREAT|O_TRUNC|O_LARGEFILE"
_BYTES_A_CALL = 300  # at the peak of an import, beyond what has been read

Call = tuple[int, str, str, str, int]


def _parse(inputs: Sequence[Input], _: Options) -> list[Parsed]:
    return [_parse_one(given, number) for number, given in enumerate(inputs)]


def _parse_one(given: Input, file_number: int) -> Parsed:
    calls: list[Call] = []
    unknown, first_unknown, cut_off, done = 0, None, False, 0
    progress = Progress(given.name, given.path.stat().st_size)
    for number, line in enumerate(read_lines(given.path), 1):
        done += len(line)
        if number % 65_536 == 0:
            progress.at(done)
            check_import_memory(given.name, len(calls) * _BYTES_A_CALL)
        if found := _LINE.fullmatch(" ".join(line[:5000].split())):
            calls.append((int(found[2]) * 1000, found[1], found[3], found[4], int(found[5])))
        elif not line.endswith("\n"):
            cut_off = bool(line.strip())
        elif line.strip():
            unknown, first_unknown = unknown + 1, first_unknown or number
    # The file lists one thread after the other, and all share the descriptors.
    calls.sort(key=itemgetter(0))
    rows, figures = _rows(calls, file_number)
    names = ("t_ns", "thread", "kind", "resource", "amount", "offset")
    notes = ["MobiGen keeps no durations, and takes every descriptor for a file, pipes and sockets included."]
    meta = Meta(calls[-1][0] - calls[0][0] if calls else 0, sources_for(FILE_KINDS, Source("MobiGen")), notes=notes)
    trace = make_trace({name: [row[place] for row in rows] for place, name in enumerate(names)}, meta)
    return Parsed(
        "MobiGen",
        trace,
        understood=len(calls),
        unknown=unknown,
        first_unknown=first_unknown,
        cut_off=cut_off,
        figures=dict(figures),
        rank=40,
        whole_phone=False,
    )


def _rows(calls: list[Call], file_number: int) -> tuple[list[tuple[int, str, str, str, int, int]], Counter[str]]:
    files: dict[str, str] = {}
    kinds = {
        name: next((kind for part, kind in _KINDS.items() if part in name), "") for name in {call[2] for call in calls}
    }
    figures: Counter[str] = Counter()
    rows = []
    for number, (t_ns, thread, name, arguments, result) in enumerate(calls):
        kind = "" if "link" in name and "unlink" not in name else kinds[name]
        if not kind or result < 0 or arguments == _INVENTED_OPEN:
            continue
        fd, _, rest = arguments.partition(" ")
        amount, offset = 0, -1
        if kind in ("file_open", "file_delete"):
            # Of a file opened for writing, only two parts of the path are left, so each open may be of another.
            path = arguments.split('"')[1] if arguments.startswith('"') else f"/{fd}/open {file_number}.{number}"
            resource = _label(path)
            if kind == "file_open":
                files[str(result)] = resource
        elif kind == "file_close":
            resource = files.pop(fd, "")
        else:
            resource = files.get(fd) or files.setdefault(fd, f"data/descriptor {fd} from {file_number}.{number}")
            figures[f"{name}_calls"] += 1
            if kind != "file_sync":
                amount, offset = result, int(rest) if rest.isdecimal() and len(rest) < 16 else -1
                figures[f"{name}_bytes"] += amount
        if resource and (amount or kind not in ("file_read", "file_write")):
            rows.append((t_ns - calls[0][0], thread, kind, resource, amount, offset))
    return rows, figures


def _label(path: str) -> str:
    return f"system{path}" if path.startswith(("/proc/", "/dev/", "/sys/")) else file_label(path)


FORMAT = Format("a MobiGen log", lambda given: bool(_SIGN.search(given.text[:4000])), _parse)
