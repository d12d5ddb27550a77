"""Splits strace's lines into a table of the calls that touch files and sockets."""

import re
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np

from tracemix.errors import UserError
from tracemix.recorder.formats.base import Progress, check_import_memory
from tracemix.recorder.formats.strace.scan import SPACES, WORD, Lines
from tracemix.traces.table import Ints, Mask
from tracemix.traces.text import open_text

Calls = dict[str, Any]


class Op(IntEnum):
    """From CONNECT on, the text of the call is kept. From OPEN on, the call makes a descriptor when it returns."""

    READ, WRITE, RECEIVE, SEND, READ_AT, WRITE_AT, SEEK, SYNC, CLOSE, POLL = range(10)
    CONNECT, LONG_SEEK, MESSAGES, COPY, DELETE, CLONE, BECOME, WATCH, CHANGE_FOLDER = range(10, 19)
    OPEN, SOCKET, ACCEPT, DUPLICATE, PAIR, OTHER_DESCRIPTOR = range(19, 25)


OPS = {
    name: op
    for op, names in {
        Op.READ: "read readv preadv2",
        Op.WRITE: "write writev pwritev2",
        Op.RECEIVE: "recv recvfrom recvmsg",
        Op.SEND: "send sendto sendmsg",
        Op.READ_AT: "pread pread64 preadv",
        Op.WRITE_AT: "pwrite pwrite64 pwritev",
        Op.SEEK: "lseek",
        Op.SYNC: "fsync fdatasync",
        Op.CLOSE: "close",
        Op.POLL: "getsockopt",
        Op.CONNECT: "connect",
        Op.LONG_SEEK: "_llseek",
        Op.MESSAGES: "sendmmsg recvmmsg",
        Op.COPY: "sendfile sendfile64 splice copy_file_range",
        Op.DELETE: "unlink unlinkat",
        Op.CLONE: "clone clone3 fork vfork",
        Op.BECOME: "setresuid setresuid32",
        Op.WATCH: "epoll_ctl",
        Op.CHANGE_FOLDER: "chdir",
        Op.OPEN: "open open64 openat openat2 creat",
        Op.SOCKET: "socket",
        Op.ACCEPT: "accept accept4",
        Op.DUPLICATE: "dup dup2 dup3 fcntl fcntl64",
        Op.PAIR: "pipe pipe2 socketpair",
        Op.OTHER_DESCRIPTOR: "eventfd eventfd2 epoll_create epoll_create1 timerfd_create signalfd signalfd4 "
        "inotify_init inotify_init1 memfd_create pidfd_open",
    }.items()
    for name in names.split()
}
NAMES = list(OPS)
OP_OF_NAME = np.array(list(OPS.values()), np.int8)
UNFINISHED, RESUMED, PEEK, NO_WAIT, IN_PROGRESS = 1, 2, 4, 8, 16
DAY_NS = 86_400 * 10**9
_BYTES_A_LINE = 200
MAX_LINE_CHARS = 1 << 26

_CODES = {name.encode(): code for code, name in enumerate(NAMES)}
_FCNTL = (_CODES[b"fcntl"], _CODES[b"fcntl64"])
# On standard error, strace's own messages can land in the middle of a call's line.
_MESSAGE = re.compile(r"(?:\S*strace: )?Process \d+ (?:attached|detached)(?: with \d+ threads| - interrupt to quit)?\n")
_OTHER_LINE = re.compile(
    rb"\s*$|(?:\S*strace: |Process \d| \| [\da-f]{5} | > | \* \d|\[ Process |% time|-{6}|[ \d.]{20})"
)


class Log:
    """Reads files into one table. `texts` and `notes` hold what its columns of the same names point to."""

    def __init__(self) -> None:
        self.texts: list[bytes] = []
        self.notes: dict[bytes, int] = {b"": 0}  # what -y says about a descriptor
        self.seen: set[str] = set()
        self.understood = self.unknown = 0
        self.first_unknown: int | None = None
        self.cut_off = self.time_of_day = self.timed_calls = False
        self.span: list[int] = []

    def read(self, path: Path) -> Iterator[Calls]:
        progress = Progress(path.name, path.stat().st_size)
        clock, count, done = _FileClock(self.span[0] if self.span else None), 0, 0
        with open_text(path) as file:
            while text := file.read(1 << 21):
                text += (rest := file.readline(MAX_LINE_CHARS))
                if len(rest) == MAX_LINE_CHARS:
                    raise UserError(f"{path.name} has a line of over 64 MB", "Trace with a shorter -s.")
                progress.at(done := done + len(text))
                if not text.endswith("\n"):
                    whole = re.search(r"(?:\d>|\.\.\.>|\+\+\+|---)\s*$", text[-20:])
                    self.cut_off |= not whole
                    text = text + "\n" if whole else text[: text.rfind("\n") + 1]
                if "Process " in text:
                    text = "".join(_without_messages(text))
                if text:
                    lines = Lines(text.encode())
                    yield self._block(lines, clock, count)
                    count += len(lines.ends)
                    check_import_memory(path.name, self.understood * _BYTES_A_LINE)

    def _block(self, lines: Lines, clock: "_FileClock", lines_before: int) -> Calls:
        tid, t_ns, of_day, body = _prefix(lines)
        resumed = lines.has(body, b"<... ")
        name_at = np.minimum(body + 5 * resumed, lines.ends)
        name_end = lines.skip(name_at, WORD)
        is_call = (t_ns >= 0) & (name_end > name_at) & (resumed | lines.has(name_end, b"("))
        unfinished = lines.has(lines.ends - 5, b" ...>")
        equals = _equals_sign(lines)
        is_call &= unfinished | (equals > name_end)
        sound = is_call | ((t_ns >= 0) & (lines.has(body, b"--- ") | lines.has(body, b"+++ ") | lines.has(body, b"[ ")))
        self._count(lines, sound, lines_before)
        t_ns[sound] = clock.times(t_ns[sound], bool(of_day[sound].any()))
        self.time_of_day |= bool(of_day[sound].any())
        if is_call.any():
            self.span += [int(t_ns[is_call].min()), int(t_ns[is_call].max())]
        names = lines.slices(name_at, np.where(is_call, name_end, name_at)).dictionary_encode()
        distinct = names.dictionary.to_pylist()
        self.seen.update(name.decode() for name in distinct)
        name = np.array([_CODES.get(name, -1) for name in distinct])[names.indices.to_numpy()]
        wanted = (name >= 0) & (~np.isin(name, _FCNTL) | resumed | lines.containing(b"F_DUPFD"))
        flags = unfinished * UNFINISHED | resumed * RESUMED | lines.containing(b"EINPROGRESS") * IN_PROGRESS
        flags |= lines.containing(b"MSG_PEEK") * PEEK | lines.containing(b"MSG_DONTWAIT") * NO_WAIT
        lines.starts, lines.ends = lines.starts[wanted], lines.ends[wanted]
        return {
            "t_ns": t_ns[wanted],
            "tid": tid[wanted].astype(np.int32),
            "name": name[wanted].astype(np.int8),
            "flags": flags[wanted].astype(np.int8),
            **self._arguments(lines, name[wanted], name_end[wanted], equals[wanted], unfinished[wanted]),
        }

    def _arguments(self, lines: Lines, name: Ints, name_end: Ints, equals: Ints, unfinished: Mask) -> Calls:
        fd, after_fd = lines.number(name_end + 1)
        last_at = np.where(unfinished, lines.ends - len(b" <unfinished ...>"), lines.skip(equals - 1, SPACES, -1)) - 1
        result, _ = lines.number(np.where(unfinished, lines.ends, equals + 2))
        opening = lines.where("<")
        dur_ns, _ = lines.decimal(np.r_[0, opening][np.searchsorted(opening, lines.ends)] + 1)
        dur_ns = np.where(lines.has(lines.ends - 1, b">") & ~unfinished & (dur_ns < DAY_NS), dur_ns, -1)
        self.timed_calls |= bool((dur_ns >= 0).any())
        with_text = OP_OF_NAME[name] >= Op.CONNECT
        text = np.where(with_text, len(self.texts) + np.cumsum(with_text) - 1, -1)
        self.texts += lines.slices(name_end[with_text], lines.ends[with_text]).to_pylist()
        return {
            "fd": np.clip(fd, -1, 2**31 - 1).astype(np.int32),
            "note": self._notes(lines, after_fd, (fd >= 0) & lines.has(after_fd, b"<")),
            "last": lines.number(last_at, -1)[0],
            "result": result,
            "dur_ns": dur_ns,
            "text": text.astype(np.int32),
        }

    def _notes(self, lines: Lines, starts: Ints, present: Mask) -> Any:
        numbers = np.zeros(len(starts), np.int32)
        if present.any():
            closing = lines.where(">")
            ends = lines.next_of(starts, closing[np.isin(lines.data[closing + 1], list(b",() "))])
            notes = lines.slices(starts[present] + 1, ends[present]).dictionary_encode()
            known = [self.notes.setdefault(note, len(self.notes)) for note in notes.dictionary.to_pylist()]
            numbers[present] = np.array(known)[notes.indices.to_numpy()]
        return numbers

    def _count(self, lines: Lines, sound: Mask, lines_before: int) -> None:
        self.understood += int(sound.sum())
        others = np.flatnonzero(~sound)
        for row, line in zip(others, lines.slices(lines.starts[others], lines.ends[others]).to_pylist(), strict=True):
            if not _OTHER_LINE.match(line):
                self.unknown += 1
                self.first_unknown = self.first_unknown or lines_before + int(row) + 1


def _without_messages(text: str) -> Iterator[str]:
    for line in text.splitlines(keepends=True):
        at = line.rfind("Process ", max(len(line) - 60, 0))
        if at >= 0 and _MESSAGE.fullmatch(line, at):
            line = re.sub(r"(?:/[\w/]*/)?strace: $", "", line[:at]) if at < 1000 else line[:at].removesuffix("strace: ")
        yield line


def _prefix(lines: Lines) -> tuple[Ints, Ints, Mask, Ints]:
    """The thread id (0: none), the time (-1: none), whether that is a time of day, and where the call begins."""
    at = lines.skip(lines.starts + 4 * lines.has(lines.starts, b"[pid"), SPACES)
    first, after = lines.number(at)
    has_tid = (first >= 0) & (first < 2**31) & np.isin(lines.data[after], list(b" ]<"))
    if (named := has_tid & lines.has(after, b"<")).any():
        after = np.where(named, np.minimum(lines.next_of(after, lines.where(">")) + 1, lines.ends), after)
    at = np.where(has_tid, lines.skip(after + lines.has(after, b"]"), SPACES), at)
    of_day = lines.has(at + 2, b":") & lines.has(at + 5, b":")
    t_ns, after = lines.decimal(at + 6 * of_day)
    if of_day.any():
        hours, minutes = lines.number(at)[0], lines.number(at + 3)[0]
        t_ns = np.where(of_day & (t_ns >= 0), t_ns + (hours * 60 + minutes) * 60 * 10**9, t_ns)
    body = np.minimum(after + 1, lines.ends)
    # -r beside -tt adds "(+ 0.000123)"; -n and -i add a number in square brackets each.
    for opening, closing in ((b"(+", ")"), (b"[", "]"), (b"[", "]")):
        if (extra := lines.has(body, opening) & ~lines.has(body, b"[ P")).any():
            body = np.where(extra, np.minimum(lines.next_of(body, lines.where(closing)) + 2, lines.ends), body)
    return np.where(has_tid, first, 0), t_ns, of_day, body


def _equals_sign(lines: Lines) -> Ints:
    """The last " = " of each line; where there is none, a position before the line."""
    signs = lines.where("=")
    signs = signs[lines.has(signs - 2, b") = ") | lines.has(signs - 2, b"  = ")]
    return np.asarray(np.r_[32, signs][np.searchsorted(signs, lines.ends)])


class _FileClock:
    """Makes one file's times run on: across midnight, and from the steps that -r prints."""

    def __init__(self, near_ns: int | None) -> None:
        self._last = near_ns
        self._relative: bool | None = None

    def times(self, printed: Ints, of_day: bool) -> Ints:
        if not len(printed):
            return printed
        if self._relative is None:
            self._relative = not of_day and printed[0] == 0 and (len(printed) < 3 or bool((np.diff(printed) < 0).any()))
            self._last = 0 if self._relative else self._last
        last = int(printed[0]) if self._last is None else self._last
        if self._relative:
            printed = last + np.cumsum(printed)
        elif of_day:
            printed = last + np.cumsum((np.diff(printed, prepend=last) + DAY_NS // 4) % DAY_NS - DAY_NS // 4)
        self._last = int(printed[-1])
        return printed
