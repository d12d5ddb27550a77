"""States, marks and frames, from statsd's atoms, atrace's events and the frame timeline."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tracemix.recorder.formats.perfetto.schema import text
from tracemix.recorder.formats.perfetto.tasks import Tasks
from tracemix.traces.table import MARK_KINDS, Meta, Source, Trace, make_trace

_STATSD, _HISTORY, _ATRACE = "Perfetto statsd", "Perfetto battery history", "Perfetto atrace"
_LOCK_CLASSES = {1: "partial", 6: "dim", 10: "bright", 26: "full", 32: "proximity", 64: "doze", 128: "draw"}
_SCREEN_ON = (2, 5)
_HISTORY_KINDS = {b"top": "foreground", b"job": "job", b"alarm": "alarm", b"wake_lock_in": "wakelock"}
_HISTORY_EVENT = re.compile(rb'battery_stats\.(\w+)\|([-+])\w+=(\d{1,9}):"(.*)"')
_ATRACE_EVENT = re.compile(
    rb"([BCNSFGH])\|(\d{1,9})\|"
    rb"(DrawFrames?\b|ScreenState\|\d|battery_stats\.(?:screen\|\d|\w+\|[-+].*)|WakeLock \(.*|WakeLocks\|.*)?"
)
_FRAME_GAP_NS = 100 * 10**6
_FRAME_NS = 16_666_667

Row = tuple[int, int, str, str, str, int]


class Change(NamedTuple):
    """A state begins or ends. Its owner is a uid, a process id or a package; `key` pairs the two changes."""

    t_ns: int
    on: bool
    key: object
    resource: str = ""
    uid: int | None = None
    pid: int | None = None
    package: str = ""


class StateEvents:
    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._changes: dict[tuple[str, str], list[Change]] = defaultdict(list)
        self._brightness: list[tuple[int, int]] = []
        self._drawn: dict[int, list[int]] = defaultdict(list)
        self._shown: dict[int, dict[int, int]] = defaultdict(dict)

    def span(self) -> list[int]:
        times = [change.t_ns for changes in self._changes.values() for change in changes]
        times += [t_ns for frames in self._drawn.values() for t_ns in frames]
        times += [t_ns for frames in self._shown.values() for t_ns in frames.values()]
        return [min(times), max(times)] if times else []

    def add_frame(self, packet: Any) -> None:
        frame = packet.frame_timeline_event.actual_surface_frame_start
        if frame.pid:
            self._shown[frame.pid].setdefault(frame.token, packet.timestamp)

    def add_atoms(self, packet: Any) -> None:
        for atom, t_ns in zip(packet.statsd_atom.atom, packet.statsd_atom.timestamp_nanos, strict=False):
            kind = atom.WhichOneof("which")
            if kind == "brightness":
                self._brightness.append((t_ns, atom.brightness.level))
            elif kind and (change := _atom_change(kind, getattr(atom, kind), t_ns)):
                self._changes[kind, _STATSD].append(change)

    def printed(self, t_ns: int, tid: int, event: Any) -> None:
        found = _ATRACE_EVENT.match(event.buf)
        if not found:
            return
        if found[1] == b"B" and tid not in self._tasks.writers:
            self._tasks.writers[tid] = t_ns, int(found[2])
        if found[3]:
            self._add_atrace(t_ns, found[1], int(found[2]), found[3])

    def _add_atrace(self, t_ns: int, phase: bytes, pid: int, name: bytes) -> None:
        if name.startswith(b"Draw"):
            self._drawn[pid].append(t_ns)
        elif name.startswith(b"ScreenState"):
            self._changes["screen", _ATRACE].append(Change(t_ns, int(name[-1:]) in _SCREEN_ON, ""))
        elif name.startswith(b"battery_stats.screen|"):
            self._changes["screen", _HISTORY].append(Change(t_ns, name.endswith(b"1"), ""))
        elif (event := _HISTORY_EVENT.match(name)) and (kind := _HISTORY_KINDS.get(event[1])):
            resource = {"wakelock": "partial/", "job": "job/", "alarm": "alarm/"}.get(kind)
            resource = resource + text(event[4]) if resource else ""
            package = text(event[4]) if kind == "foreground" else ""
            change = Change(t_ns, event[2] == b"+", event.group(3, 4), resource, int(event[3]), None, package)
            self._changes[kind, _HISTORY].append(change)
        elif name.startswith(b"WakeLock") and phase in b"SFGH":
            # "WakeLock (tag)|0" up to Android 13; later "WakeLocks|tag|cookie", whose end has only the cookie.
            tag, _, cookie = name.removeprefix(b"WakeLocks|").rpartition(b"|")
            key = pid, (tag if phase in b"SF" else cookie)
            resource = f"partial/{text(tag).removeprefix('WakeLock (').removesuffix(')') or 'unnamed'}"
            self._changes["wakelock", _ATRACE].append(Change(t_ns, phase in b"SG", key, resource, pid=pid))

    def rows(self, zero_ns: int, end_ns: int) -> Trace:
        """Each kind from its best source. A kind without any event is not recorded: its state is not known."""
        sources: dict[str, Source] = {}
        found: list[Row] = []
        for kind, source in sorted(self._changes, key=lambda pair: (_STATSD, _HISTORY, _ATRACE).index(pair[1])):
            if kind not in sources:
                sources[kind] = Source(source)
                found += self._intervals(kind, self._changes[kind, source], zero_ns, end_ns)
        frames = {pid: list(times.values()) for pid, times in self._shown.items()} or self._drawn
        for pid, times in frames.items():
            sources["frames"] = Source("Perfetto frame timeline" if self._shown else _ATRACE)
            found += self._animations(pid, np.sort(times), end_ns)
        names = ("t_ns", "dur_ns", "kind", "app", "resource", "amount")
        columns: dict[str, Any] = {name: [row[place] for row in found] for place, name in enumerate(names)}
        columns["t_ns"] = np.array(columns["t_ns"], np.int64) - zero_ns
        return make_trace({**columns, "thread": columns["kind"]}, Meta(sources=sources))

    def _intervals(self, kind: str, changes: list[Change], zero_ns: int, end_ns: int) -> Iterator[Row]:
        held: dict[object, Change | None] = {}
        for change in sorted(changes, key=lambda change: change.t_ns):
            if kind in MARK_KINDS:
                yield from self._rows_of(kind, change, change.t_ns) if change.on else ()
            elif change.on:
                held[change.key] = held.get(change.key) or change
            else:
                # What ends without having begun was on when the trace began.
                if began := held.get(change.key, change._replace(t_ns=zero_ns)):
                    yield from self._rows_of(kind, began, change.t_ns)
                held[change.key] = None
        for began in filter(None, held.values()):
            yield from self._rows_of(kind, began, end_ns)

    def _rows_of(self, kind: str, change: Change, end_ns: int) -> Iterator[Row]:
        tasks, start = self._tasks, change.t_ns
        if kind == "screen":
            self._brightness.sort()
            first, last = (bisect_right(self._brightness, (t_ns, 2**31)) for t_ns in (start, end_ns - 1))
            steps = [(start, self._brightness[first - 1][1] if first else 0), *self._brightness[first:last]]
            for (t_ns, level), (until, _) in zip(steps, [*steps[1:], (end_ns, 0)], strict=True):
                yield t_ns, until - t_ns, kind, "", "", min(max(level, 0), 255)
        elif change.pid is not None:
            yield start, end_ns - start, kind, tasks.app(tasks.at(change.pid, start)), change.resource, 0
        else:
            app = change.package or ("" if change.uid is None else tasks.app_of_uid(change.uid))
            yield start, end_ns - start, kind, app, change.resource, 0

    def _animations(self, pid: int, times: Any, end_ns: int) -> Iterator[Row]:
        for run in np.split(times, np.flatnonzero(np.diff(times) > _FRAME_GAP_NS) + 1):
            start, end = int(run[0]), min(int(run[-1]) + _FRAME_NS, end_ns)
            yield start, end - start, "frames", self._tasks.app(self._tasks.at(pid, start)), "", len(run)


def _atom_change(kind: str, atom: Any, t_ns: int) -> Change | None:
    if kind == "screen":
        return Change(t_ns, atom.level in _SCREEN_ON, "")
    if kind == "foreground":
        return Change(t_ns, atom.state == 1, (atom.uid, atom.class_name), package=text(atom.pkg_name), uid=atom.uid)
    # The first uid of the chain is the app for which the work is done.
    uid = atom.attribution_node[0].uid if atom.attribution_node else None
    if kind == "alarm":
        return Change(t_ns, True, "", f"alarm/{text(atom.tag)}", uid)
    if kind == "job":
        return Change(t_ns, atom.state == 1, "", f"job/{text(atom.job_name)}", uid)
    if kind == "wakelock":
        resource = f"{_LOCK_CLASSES.get(atom.type, 'partial')}/{text(atom.tag)}"
        return Change(t_ns, atom.state in (1, 3), (uid, resource), resource, uid)
    resource = f"sensor/{atom.sensor_id}" if kind == "sensor" else "gps/gps" if kind == "location" else ""
    return Change(t_ns, atom.state == 1, (uid, resource), resource, uid)
