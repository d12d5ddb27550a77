"""Which app and thread a thread id stood for at a given time. Ids are used again on a long trace."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tracemix.recorder.formats.base import uid_app
from tracemix.recorder.formats.dumpsys.values import FIRST_APP_UID, UIDS_PER_USER
from tracemix.recorder.formats.perfetto.schema import text

_CLONE_THREAD = 0x10000
_KERNEL_PID = 2
_FIRST_ISOLATED_UID = 90_000
_COMM_CHARS = 15
_NOT_YET_NAMED = re.compile(r"(?:zygote|usap)\d*|<pre-initialized>|main|")


@dataclass(eq=False)
class Task:
    """One life of a thread id. `leader` is its process's first thread, and `parent` the thread that forked it."""

    tid: int
    comm: str = ""
    leader: "Task | None" = None
    parent: "Task | None" = None
    command: str = ""
    uid: int | None = None

    @property
    def thread(self) -> str:
        return f"{self.comm}-{self.tid}"


class Tasks:
    """Takes what the trace says in any order; after `settle`, answers who a thread was."""

    def __init__(self, packages: Mapping[str, int], isolated: Mapping[int, int]) -> None:
        self._isolated = isolated
        self.packages = dict(packages)
        self.uids: dict[str, int] = {}
        self.births: dict[int, list[int]] = defaultdict(list)
        self.first_comms: dict[int, bytes] = {}
        self.writers: dict[int, tuple[int, int]] = {}  # by thread id: a time, and the process id in its atrace events
        self._new: list[tuple[int, int, int, bool, bytes]] = []
        self._renames: list[tuple[int, int, bytes]] = []
        self._threads: list[tuple[int, int, int, bytes]] = []
        self._processes: list[tuple[int, int, str, int | None]] = []
        self._tasks: dict[tuple[int, int], Task] = {}
        self._apps: dict[Task, str] = {}
        self._by_uid: dict[int, list[str]] = defaultdict(list)

    def born(self, t_ns: int, parent: int, event: Any) -> None:
        self._new.append((t_ns, event.pid, parent, bool(event.clone_flags & _CLONE_THREAD), event.comm))

    def renamed(self, t_ns: int, _: int, event: Any) -> None:
        self._renames.append((t_ns, event.pid, event.newcomm))

    def add_tree(self, packet: Any) -> None:
        tree = packet.process_tree
        t_ns = tree.collection_end_timestamp or packet.timestamp or 2**62
        self._threads += [(t_ns, thread.tid, thread.tgid, thread.name) for thread in tree.threads]
        for process in tree.processes:
            self._threads += [(t_ns, thread.tid, process.pid, thread.name) for thread in process.threads_deprecated]
            command = text(process.cmdline[0]) if process.cmdline else ""
            if _KERNEL_PID in (process.pid, process.ppid):
                command = "kernel"
            self._processes.append((t_ns, process.pid, command, process.uid if process.HasField("uid") else None))

    def add_packages(self, packet: Any) -> None:
        self.packages.update({text(package.name): package.uid for package in packet.packages_list.packages})

    def at(self, tid: int, t_ns: int) -> Task:
        key = tid, bisect_right(self.births.get(tid, ()), t_ns)
        if key not in self._tasks:
            self._tasks[key] = Task(tid, text(self.first_comms.get(tid, b"")))
        return self._tasks[key]

    def settle(self) -> None:
        for t_ns, tid, parent_tid, is_thread, comm in sorted(self._new):
            self.births[tid].append(t_ns)
            task, parent = self.at(tid, t_ns), self.at(parent_tid, t_ns)
            task.comm = text(comm)
            task.leader, task.parent = (parent, None) if is_thread else (None, parent)
        for tid, (t_ns, pid) in self.writers.items():
            if tid != pid and (task := self.at(tid, t_ns)).parent is None:
                task.leader = task.leader or self.at(pid, t_ns)
        for t_ns, tid, tgid, name in self._threads:
            task = self.at(tid, t_ns)
            task.leader, task.comm = self.at(tgid, t_ns), text(name) or task.comm
        for t_ns, pid, command, uid in self._processes:
            task = self.at(pid, t_ns)
            task.leader, task.command, task.uid = None, command or task.command, task.uid if uid is None else uid
        for t_ns, tid, comm in sorted(self._renames):
            self.at(tid, t_ns).comm = text(comm)
        for package, uid in self.packages.items():
            self._by_uid[uid % UIDS_PER_USER].append(package)

    def app_of_uid(self, uid: int) -> str:
        names = self._by_uid.get(uid % UIDS_PER_USER, [])
        names = [name for name in names if self.packages[name] == uid] or names
        return names[0] if len(names) == 1 and uid % UIDS_PER_USER >= FIRST_APP_UID else uid_app(uid)

    def app(self, task: Task) -> str:
        if task not in self._apps:
            process = _process_of(task)
            self._apps[task] = name = self._name(process)
            if process.uid is not None and name not in self.packages:
                self.uids.setdefault(name, process.uid)
        return self._apps[task]

    def _name(self, process: Task, depth: int = 0) -> str:
        name = re.split(r"[:\s]", process.command)[0].rpartition("/")[2]
        app_id = (process.uid or 0) % UIDS_PER_USER
        if process.uid is not None and process.uid in self._isolated:
            return self.app_of_uid(self._isolated[process.uid])
        if name in self.packages:
            return name
        if process.uid is not None and FIRST_APP_UID <= app_id < _FIRST_ISOLATED_UID:
            by_uid = self.app_of_uid(process.uid)
            if sharing := [package for package in self._by_uid[app_id] if name.startswith(f"{package}.")]:
                return max(sharing, key=len)
            if by_uid in self.packages or not re.fullmatch(r"\w+(\.\w+)+", name):
                return by_uid
        if not _NOT_YET_NAMED.fullmatch(name):
            return name
        # Android gives an app's first thread the last 15 characters of the process's name.
        comm = process.comm.partition(":")[0]
        matches = [
            name for name in self.packages if name == comm or (len(process.comm) == _COMM_CHARS and name.endswith(comm))
        ]
        if len(matches) == 1:
            return matches[0]
        if process.parent and not name and depth < 8:
            forked_by = self._name(_process_of(process.parent), depth + 1)
            if forked_by == "kernel" or forked_by in self.packages:
                return forked_by
            if process.comm != process.parent.comm:
                return re.split(r"[:\s]", process.comm)[0] or "unknown"
        return name or "unknown"


def _process_of(task: Task) -> Task:
    seen = {task}
    while task.leader and task.leader not in seen:
        seen.add(task := task.leader)
    return task


class Owners:
    """Numbers the threads that rows refer to, with a list of app names and one of thread names to match."""

    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._numbers: dict[Task, int] = {}
        self.apps: list[str] = []
        self.threads: list[str] = []

    def number(self, tid: int, t_ns: int) -> int:
        task = self._tasks.at(tid, t_ns)
        if task not in self._numbers:
            self._numbers[task] = len(self.apps)
            self.apps.append(self._tasks.app(task))
            self.threads.append(task.thread)
        return self._numbers[task]

    def numbers(self, tid: int, times: Any) -> Any:
        """The number for each of one thread id's sorted times."""
        births = self._tasks.births.get(tid, [])
        if not births or not len(times):
            return np.full(len(times), self.number(tid, 0), np.int32)
        lives = np.array([self.number(tid, t_ns) for t_ns in (births[0] - 1, *births)], np.int32)
        return lives[np.searchsorted(births, times, "right")]
