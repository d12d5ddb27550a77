"""Keeps the agent in each of an app's processes, and appends what it logs to a folder as it arrives."""

import itertools
import json
import logging
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import frida

from tracemix.errors import RunError
from tracemix.recorder.agent import source
from tracemix.recorder.agent.failures import FRIDA_ERRORS, describe, limited
from tracemix.recorder.agent.java_hooks import JAVA_KINDS, hooks_for

log = logging.getLogger("tracemix")

JOURNAL = "journal.jsonl"
RING_RECORDS = 2**17
DRAIN_EVERY_S = 0.1
DRAINS_A_SAMPLE = 5
LOOK_EVERY_S = 1.0
ENTER_TIMEOUT_S = 30
DRAIN_TIMEOUT_S = 2
# Frida answers a detach only once every thread has left the hooks, which a sleeping one may never do.
LEAVE_TIMEOUT_S = 0.5
# A process that dies this soon after the Java bridge was loaded is taken to have died of it.
BRIDGE_PROBATION_S = 3


@dataclass
class _Process:
    pid: int
    session: frida.Session
    script: frida.Script
    entered: float
    whole_until: int
    answered: threading.Event = field(default_factory=threading.Event)


class FridaSession:
    """`list_processes` gives the app's process ids. The journal's times are on the phone's boot clock."""

    def __init__(
        self, device: frida.Device, list_processes: Callable[[], set[int]], package: str, api: int, folder: Path
    ) -> None:
        self._device, self._list_processes, self._package, self._api = device, list_processes, package, api
        self._folder = folder
        self._processes: dict[int, _Process] = {}
        self._tried: set[int] = set()
        self._boot_ahead_ns: int | None = None
        self._bridge_kills = False
        self._journal_lock = threading.Lock()
        self._stopping = threading.Event()
        self._threads = [threading.Thread(target=job, daemon=True) for job in (self._keep_draining, self._keep_looking)]

    def start(self) -> None:
        """Raises Frida's error if a process that is running now cannot be entered."""
        self._threads[0].start()
        try:
            self._tried = self._list_processes()
            for pid in sorted(self._tried):
                with suppress(frida.ProcessNotFoundError):
                    self._enter(pid, newborn=False)
        except BaseException:
            self.stop()
            raise
        self._note("all entered")
        self._threads[1].start()

    def stop(self) -> None:
        if self._stopping.is_set():
            return
        self._stopping.set()
        for thread in filter(threading.Thread.is_alive, self._threads):
            thread.join()
        self._await_answers()
        self._ask(sample=True)
        self._await_answers()
        self._note("recording")
        for process in list(self._processes.values()):
            _leave(process.session)

    def _learn_clock(self, boot_ns: int) -> None:
        """A reading is late by its time on the way, so the one that is furthest ahead is the best."""
        ahead = boot_ns - time.monotonic_ns()
        self._boot_ahead_ns = ahead if self._boot_ahead_ns is None else max(ahead, self._boot_ahead_ns)

    def _now(self) -> int:
        return time.monotonic_ns() + (self._boot_ahead_ns or 0)

    def _note(self, event: str, **facts: Any) -> None:
        """Nothing is noted before the first process has given the phone's clock."""
        if self._boot_ahead_ns is not None:
            entry = {"event": event, "t": self._now(), **facts}
            with self._journal_lock, (self._folder / JOURNAL).open("a", encoding="utf-8") as journal:
                journal.write(json.dumps(entry) + "\n")

    def _keep_looking(self) -> None:
        while not self._stopping.wait(LOOK_EVERY_S):
            try:
                running = self._list_processes()
            except RunError:
                self._note("gap", why="the phone was disconnected")
                return
            for pid in sorted(running - self._tried):
                self._enter_newcomer(pid)
            if running - self._tried:
                self._note("all entered")
            self._tried = running

    def _enter_newcomer(self, pid: int) -> None:
        unseen_since = time.monotonic_ns() - int(LOOK_EVERY_S * 1e9)
        try:
            self._enter(pid, newborn=True)
        except FRIDA_ERRORS as error:
            with suppress(RunError):
                if pid not in self._list_processes():
                    return
            log.warning("Frida cannot enter a new process of %s: %s", self._package, describe(error))
            self._note("gap", t=unseen_since + (self._boot_ahead_ns or 0), why="Frida could not enter a new process")

    def _enter(self, pid: int, newborn: bool) -> None:
        with limited(ENTER_TIMEOUT_S):
            session = self._device.attach(pid)
            try:
                resident = session.create_script(source.native_script("resident.js"))
                resident.load()
                addresses = resident.exports_sync.prepare({"capacity": RING_RECORDS})
                resident.eternalize()
                script = session.create_script(source.app_script())
                script.on("message", lambda message, data: self._on_message(pid, message, data))
                script.load()
                boot_ns = int(script.exports_sync.start(addresses, newborn))
            except BaseException:
                _leave(session)
                raise
        self._learn_clock(boot_ns)
        self._note("entered", pid=pid, app=self._package, newborn=newborn)
        process = self._processes[pid] = _Process(pid, session, script, time.monotonic(), boot_ns)
        process.answered.set()
        session.on("detached", lambda reason, _: self._on_detached(pid, reason))
        self._start_java(process)

    def _start_java(self, process: _Process) -> None:
        failed = dict.fromkeys(JAVA_KINDS, "it had crashed the app")
        if not self._bridge_kills:
            try:
                with limited(ENTER_TIMEOUT_S):
                    found = process.script.exports_sync.start_java(
                        source.java_bridge(), hooks_for(self._api), self._api
                    )
                failed = dict.fromkeys(JAVA_KINDS, "it found no Java runtime") if found is None else found
            except FRIDA_ERRORS as error:
                failed = dict.fromkeys(JAVA_KINDS, describe(error))
        for reason in dict.fromkeys(failed.values()):
            log.warning("Frida's Java bridge failed in %s, so Android's own logs fill in: %s", self._package, reason)
        process.entered = time.monotonic()
        self._note("java", failed=list(failed))

    def _on_message(self, pid: int, message: Mapping[str, Any], records: bytes | None) -> None:
        facts = message.get("payload", {})
        if message["type"] != "send":
            self._note("gap", why="the agent failed")
        elif "more" in facts:
            self._on_records(pid, records or b"", **facts)
        elif "error" in facts:
            log.debug("The hook for %s failed: %s", facts["kind"], facts["error"])
            self._note("java", failed=[facts["kind"]])
        else:
            self._note("state", **facts | {"t": int(facts["t"]), "pid": pid})

    def _on_records(self, pid: int, records: bytes, more: bool, lost: bool, t: str) -> None:
        self._learn_clock(int(t))
        process = self._processes.get(pid)
        with (self._folder / f"{pid}.records").open("ab") as file:
            file.write(records)
        if process is not None and lost:
            self._note("gap", t=process.whole_until, why="the app made calls faster than they could be fetched")
        elif process is not None:
            process.whole_until = int(t)
        if process is not None and not more:
            process.answered.set()

    def _on_detached(self, pid: int, reason: str) -> None:
        process = self._processes.pop(pid, None)
        if process is None or self._stopping.is_set():
            return
        if reason == "process-terminated":
            self._note("gone", pid=pid)
            self._bridge_kills |= time.monotonic() - process.entered < BRIDGE_PROBATION_S
        else:
            self._note("gap", t=process.whole_until, why="the connection to Frida was lost")

    def _keep_draining(self) -> None:
        for round_ in itertools.count(1):
            if self._stopping.wait(DRAIN_EVERY_S):
                return
            self._ask(sample=round_ % DRAINS_A_SAMPLE == 0)

    def _ask(self, sample: bool) -> None:
        """Ask each process for its records, unless it has yet to answer."""
        if sample:
            self._note("recording")
        for process in list(self._processes.values()):
            if process.answered.is_set():
                process.answered.clear()
                with suppress(*FRIDA_ERRORS):
                    process.script.post({"type": "drain", "sample": sample})

    def _await_answers(self) -> None:
        deadline = time.monotonic() + DRAIN_TIMEOUT_S
        for process in list(self._processes.values()):
            process.answered.wait(max(0, deadline - time.monotonic()))


def _leave(session: frida.Session) -> None:
    with suppress(*FRIDA_ERRORS), limited(LEAVE_TIMEOUT_S):
        session.detach()
