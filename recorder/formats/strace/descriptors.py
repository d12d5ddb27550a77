"""Follows each process's descriptors through the calls, to learn which file or connection a call used."""

import posixpath
import re
from array import array
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from tracemix.recorder.formats.dumpsys.values import FIRST_APP_UID
from tracemix.recorder.formats.strace.calls import Calls, Op
from tracemix.traces.labels import file_label

_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')
_ESCAPE = re.compile(rb'\\(?:x([\da-f]{2})|([0-7]{1,3})|(["\\]))')
_NOT_STORAGE = re.compile(r"/(?:proc|sys|dev|acct|memfd:[^/]*)(?:/|$)")
_APP_FOLDER = re.compile(r"/data/(?:data|user(?:_de)?/\d+)/(\w+(?:\.\w+)+)")
_PEER = re.compile(r'port=htons\((\d+)\)[^"]{0,80}"([^"]+)"')
_SLICE = 1 << 16


@dataclass(eq=False)
class Process:
    table: dict[int, "Opened"] = field(default_factory=dict)
    folder: str = ""
    uid: int | None = None
    app_folders: Counter[str] = field(default_factory=Counter)
    parent: "Process | None" = None


@dataclass(slots=True)
class Opened:
    """An open file or socket. `sort` is file, tcp, udp or other; or, where the log does not say, socket or unknown."""

    number: int
    sort: str
    name: str = ""
    fd: int = -1  # only for one that was open before the log began
    position: int = -1
    note: int = 0

    def label(self) -> str:
        if self.sort == "file":
            return file_label(self.name or f"descriptor {self.fd}#{self.number}")
        return f"{self.sort}/{self.name or 'any'}#{self.number}"


class Descriptors:
    """After `follow`, `used` and `offsets` hold a value for each call; `extra` holds the second half of copies."""

    def __init__(self, texts: list[bytes], notes: list[bytes], alone: set[int]) -> None:
        self._texts, self._notes = texts, notes
        self._first = Process()
        self.processes = {tid: Process() for tid in alone}
        self.opened = [Opened(0, "other")]
        self.used, self.offsets = array("i"), array("q")
        self.extra: list[tuple[int, int, int]] = []  # the call, what it read from, and where
        self.amounts: dict[int, int] = {}
        self._handlers: dict[int, Callable[[Process, int, int, str], Opened | None]] = {
            Op.CONNECT: self._connect,
            Op.LONG_SEEK: self._long_seek,
            Op.MESSAGES: self._messages,
            Op.DELETE: self._delete,
            Op.CLONE: self._clone,
            Op.BECOME: self._become,
            Op.WATCH: self._watch,
            Op.CHANGE_FOLDER: self._change_folder,
            Op.OPEN: self._open,
            Op.SOCKET: self._socket,
            Op.ACCEPT: self._accept,
            Op.DUPLICATE: self._duplicate,
            Op.PAIR: self._pair,
            Op.OTHER_DESCRIPTOR: self._other,
        }

    def follow(self, calls: Calls) -> None:
        """The calls are in order, and all succeeded."""
        names = ("op", "tid", "fd", "note", "result", "text")
        for start in range(0, len(calls["op"]), _SLICE):
            self._follow_slice([calls[name][start : start + _SLICE].tolist() for name in names])

    def _follow_slice(self, columns: list[list[int]]) -> None:
        processes, use, place = self.processes, self.used.append, self.offsets.append
        write, seek, close, copy = int(Op.WRITE), int(Op.SEEK), int(Op.CLOSE), int(Op.COPY)
        for op, tid, fd, note, result, text in zip(*columns, strict=True):
            process = processes.get(tid) or processes.setdefault(tid, self._first)
            offset = -1
            if text < 0:
                opened = process.table.get(fd)
                if opened is None or opened.note != note:
                    opened = self._find(process, fd, note)
                if op <= write:
                    offset = _advance(opened, result)
                elif op == seek:
                    opened.position = result
                elif op == close:
                    del process.table[fd]
            else:
                if note:
                    self._find(process, fd, note)
                arguments = self._texts[text].decode()
                if op == copy:
                    opened = self._copy(process, result, arguments)
                    offset = _advance(opened, result)
                else:
                    opened = self._handlers[op](process, fd, result, arguments) or self.opened[0]
            use(opened.number)
            place(offset)

    def _new(self, sort: str, name: str = "") -> Opened:
        self.opened.append(Opened(len(self.opened), sort, name))
        return self.opened[-1]

    def _find(self, process: Process, fd: int, note: int = 0) -> Opened:
        """What `fd` stands for. Where the log does not show it being opened, -y's note decides."""
        opened = process.table.get(fd)
        if opened is None or (note and opened.note != note and opened.fd >= 0):
            sort, name = _described(self._notes[note].decode())
            if opened is None or opened.note or opened.sort != "unknown":
                opened = process.table[fd] = self._new(sort)
            opened.sort, opened.name, opened.fd = sort, name, fd
            self._count_folder(process, name)
        opened.note = note or opened.note
        return opened

    def _count_folder(self, process: Process, path: str) -> None:
        if found := _APP_FOLDER.match(path):
            process.app_folders[found[1]] += 1

    def _path(self, process: Process, fd: int, text: str) -> str:
        found = _QUOTED.search(text)
        path = _unescaped(found[1]) if found else ""
        if path.startswith("/") and "/." not in path and "//" not in path:
            return path
        if text.startswith("(AT_FDCWD<"):
            process.folder = _unescaped(text[len("(AT_FDCWD<") : text.find(">,")])
        return posixpath.normpath(posixpath.join(self._find(process, fd).name if fd >= 0 else process.folder, path))

    def _open(self, process: Process, fd: int, result: int, text: str) -> Opened:
        path, flags = self._path(process, fd, text), text[text.rfind('"') :]
        stored = not _NOT_STORAGE.match(path) and "O_DIRECTORY" not in flags and "O_PATH" not in flags
        if "O_TMPFILE" in flags:
            path, stored = f"{path}/unnamed#{len(self.opened)}", True
        opened = process.table[result] = self._new("file" if stored else "other", path)
        opened.position = -1 if "O_APPEND" in flags else 0
        self._count_folder(process, path)
        return opened

    def _delete(self, process: Process, fd: int, _: int, text: str) -> Opened | None:
        path = self._path(process, fd, text)
        return None if "AT_REMOVEDIR" in text or _NOT_STORAGE.match(path) else self._new("file", path)

    def _change_folder(self, process: Process, _: int, __: int, text: str) -> None:
        process.folder = self._path(process, -1, text)

    def _socket(self, process: Process, _: int, result: int, text: str) -> Opened:
        internet = "F_INET" in text and "ICMP" not in text
        sort = "tcp" if "SOCK_STREAM" in text else "udp" if "SOCK_DGRAM" in text else "other"
        opened = process.table[result] = self._new(sort if internet else "other")
        return opened

    def _connect(self, process: Process, fd: int, _: int, text: str) -> Opened:
        opened = self._find(process, fd)
        if opened.sort in ("unknown", "socket"):
            opened.sort = "tcp" if "F_INET" in text else "other"
        opened.name = _peer(text) or opened.name
        return opened

    def _accept(self, process: Process, fd: int, result: int, text: str) -> Opened:
        internet = "F_INET" in text or self._find(process, fd).sort == "tcp"
        opened = process.table[result] = self._new("tcp" if internet else "other", _peer(text))
        return opened

    def _duplicate(self, process: Process, fd: int, result: int, _: str) -> None:
        process.table[result] = self._find(process, fd)

    def _pair(self, process: Process, _: int, __: int, text: str) -> None:
        for fd in re.findall(r"(?:\[|, )(\d{1,9})\b", re.sub(r"<[^,]{0,200}>", "", text[text.find("[") :]))[:2]:
            process.table[int(fd)] = self._new("other")

    def _other(self, process: Process, _: int, result: int, __: str) -> None:
        process.table[result] = self._new("other")

    def _watch(self, process: Process, _: int, __: int, text: str) -> None:
        """epoll refuses regular files."""
        found = re.search(r"EPOLL_CTL_ADD, (\d{1,9})", text)
        if found and (opened := self._find(process, int(found[1]))).sort == "unknown":
            opened.sort = "socket"

    def _long_seek(self, process: Process, fd: int, _: int, text: str) -> Opened:
        opened, found = self._find(process, fd), re.search(r"\[(\d{1,15})\]", text)
        opened.position = int(found[1]) if found else -1
        return opened

    def _messages(self, process: Process, fd: int, result: int, text: str) -> Opened:
        sizes = re.findall(r"(?:msg_len=|\}, )(\d{1,9})\}", text)
        self.amounts[len(self.used)] = sum(map(int, sizes[:result]))
        return self._find(process, fd)

    def _copy(self, process: Process, result: int, text: str) -> Opened:
        """sendfile(to, from, ...), but splice and copy_file_range(from, offset, to, ...)."""
        arguments = [*re.findall(r"(?:^\(|, +)(\d{0,9})", re.sub(r"<[^>]{0,4096}>", "", text)), "", "", ""]
        source, target = (arguments[1], arguments[0]) if arguments[1] else (arguments[0], arguments[2])
        read = self._find(process, int(source or -1))
        self.extra.append((len(self.used), read.number, _advance(read, result)))
        return self._find(process, int(target or -1))

    def _clone(self, process: Process, _: int, result: int, text: str) -> None:
        shared = "CLONE_FILES" in text
        self.processes[result] = process if shared else Process(dict(process.table), process.folder, parent=process)

    def _become(self, process: Process, uid: int, _: int, __: str) -> None:
        if uid >= FIRST_APP_UID:
            process.uid = uid


def _advance(opened: Opened, count: int) -> int:
    position = opened.position
    if position >= 0:
        opened.position += count
    return position


def _peer(text: str) -> str:
    found = _PEER.search(text)
    return f"{found[2]}:{found[1]}" if found else ""


def _unescaped(text: str) -> str:
    if "\\" not in text:
        return text
    return _ESCAPE.sub(_escaped_byte, text.encode()).decode(errors="replace")


def _escaped_byte(found: re.Match[bytes]) -> bytes:
    hexadecimal, octal, other = found.groups()
    return other or bytes([int(hexadecimal, 16) if hexadecimal else int(octal, 8) % 256])


def _described(note: str) -> tuple[str, str]:
    note = _unescaped(note).removesuffix(" (deleted)")
    if note.startswith("/"):
        return "other" if _NOT_STORAGE.match(note) else "file", note
    if note.startswith(("TCP", "UDP")):
        return note[:3].lower(), note.partition("->")[2].removesuffix("]")
    return "socket" if note.startswith("socket:") else "other" if note else "unknown", ""
