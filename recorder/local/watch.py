"""Follows a recorded program until its last process has ended, or ends them when told to."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import takewhile

import psutil

from tracemix.recorder.agent.log import Op, has_op
from tracemix.recorder.local.family import Family, was_born_at
from tracemix.recorder.local.gate import Gate
from tracemix.recorder.local.keeper import Keeper, Seen
from tracemix.recorder.local.shared_log import SharedLog

log = logging.getLogger("tracemix")

LOOK_EVERY_S = 0.025
# Looking takes at most this share of a core, however many threads there are.
LOOK_SHARE = 0.01
# Ctrl-C on a terminal has reached the program too, which gets a moment to end in its own way.
# By name, since Windows has no SIGKILL and must get as far as being told that this needs Linux.
ENDING = (("", 1.0), ("SIGTERM", 3.0), ("SIGKILL", 5.0))
LEFTOVER_NOTICE_S = 2.0


def end_orphans(members: Mapping[int, float], shared: SharedLog) -> None:
    """End what a killed recorder left: the processes that it knew, those that log, and their descendants."""
    found: set[psutil.Process] = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            is_member = members.get(process.pid) == process.create_time()
            if process.pid != os.getpid() and (is_member or shared.is_mapped_by(process.pid)):
                found |= {process, *process.children(recursive=True)}
    for name, seconds in ENDING[1:]:
        for process in found:
            with suppress(psutil.Error):
                process.send_signal(signal.Signals[name])
        deadline = time.monotonic() + seconds
        while any(map(_is_alive, found)) and time.monotonic() < deadline:
            time.sleep(LOOK_EVERY_S)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Watch:
    def __init__(self, root: int, gate: Gate, shared: SharedLog, keeper: Keeper | None) -> None:
        self.family = Family(root)
        self._root = root
        self._gate = gate
        self._shared = shared
        self._ignored: set[int] = set()
        self._records_read = 0
        self._holds_read = 0
        self._keeper = keeper
        self._holds_kept = 0
        self._members_kept: set[int] = set()

    def follow(self, stop: threading.Event) -> bool:
        """Returns whether the program was interrupted. It has ended either way."""
        try:
            self._until(lambda: self._root not in self.family.living or stop.is_set() or self._refused())
            if self._refused():
                self.kill()
            if not self._for(LEFTOVER_NOTICE_S, stop) and not stop.is_set():
                log.info("Still recording what the command left running. Ctrl-C ends it.")
                self._until(stop.is_set)
            if not self.family.living:
                return False
        except KeyboardInterrupt:
            pass
        try:
            for name, seconds in ENDING[stop.is_set() :]:
                if name:
                    self.family.send(signal.Signals[name])
                self._for(seconds)
        except KeyboardInterrupt:
            self.kill()
        return True

    def kill(self) -> None:
        deadline = time.monotonic() + ENDING[-1][1]
        while self.family.living and time.monotonic() < deadline:
            with suppress(KeyboardInterrupt):
                self.family.send(signal.SIGKILL)
                self._for(LOOK_EVERY_S)

    def _refused(self) -> bool:
        return any(hold.failure for hold in self._gate.holds[:1])

    def _for(self, seconds: float, stop: threading.Event | None = None) -> bool:
        deadline = time.monotonic() + seconds
        self._until(lambda: time.monotonic() > deadline or (stop is not None and stop.is_set()))
        return not self.family.living

    def _until(self, done: Callable[[], bool]) -> None:
        cost = 0.0
        while self.family.living and not done():
            last_cost, before = cost, time.thread_time()
            self._look()
            cost = time.thread_time() - before
            if not self.family.living:
                self._look()  # a last process may have forked between the look at the log and its end
            else:
                # One slow look may have been Python's garbage collection, which is no reason to look away.
                time.sleep(min(max(LOOK_EVERY_S, min(cost, last_cost) / LOOK_SHARE), 0.5))

    def _look(self) -> None:
        new = self._shared.records()[self._records_read :]
        self._records_read += len(new)
        new = new[has_op(new, Op.PROCESS, Op.IGNORE)]
        self._ignored.update(new["tid"][has_op(new, Op.IGNORE)].tolist())
        holds = self._gate.holds[:]
        self.family.adopt(hold.pid for hold in holds[self._holds_read :])
        # An announced id may be that of a PID namespace, or in use again, and so a stranger's.
        for pid, born in new[["tid", "t"]][has_op(new, Op.PROCESS)].tolist():
            if self.family.is_child(pid) or self._shared.is_mapped_by(pid) or was_born_at(pid, born):
                self.family.adopt([pid])
        self._holds_read = len(holds)
        entered = {hold.pid for hold in holds if not hold.failure}
        samples = self.family.look(entered, self._ignored, held={hold.pid for hold in holds if hold.released is None})
        if self._keeper:
            living = self.family.living
            members = {pid: living[pid].create_time() for pid in living.keys() - self._members_kept}
            released = list(takewhile(lambda hold: hold.released is not None, holds[self._holds_kept :]))
            self._keeper.note(Seen(members, released, samples))
            self._members_kept, self._holds_kept = set(living), self._holds_kept + len(released)
