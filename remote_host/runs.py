"""The runs that a host was given: their scripts, clocks and counters."""

import secrets
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from tracemix.remote_host.script import Script
from tracemix.remote_host.tag import TAG_BYTES, connection_tags, sync_tag
from tracemix.remote_host.timers import NEVER, Timers

MAX_RUNS = 64
MAX_HELD_BYTES = 2 << 30
KEEP_NS = 48 * 3600 * 10**9
SYNC = -1


class Closable(Protocol):
    def close(self) -> None: ...


@dataclass(slots=True)
class Traffic:
    """Payload bytes, tags included. Sync and control connections are not counted."""

    tcp_bytes_received: int = 0
    tcp_bytes_sent: int = 0
    udp_bytes_received: int = 0
    udp_bytes_sent: int = 0
    datagrams_received: int = 0
    datagrams_sent: int = 0

    def report(self) -> dict[str, int]:
        return {
            "bytes_received": self.tcp_bytes_received + self.udp_bytes_received,
            "bytes_sent": self.tcp_bytes_sent + self.udp_bytes_sent,
            **asdict(self),
        }


class _Cpu(NamedTuple):
    used_ns: int
    waited_ns: int | None


def _read_cpu() -> _Cpu:
    """The process's CPU time, and where Linux tells it, the time that this thread has waited for a core."""
    try:
        waited_ns = int(Path("/proc/thread-self/schedstat").read_bytes().split()[1])
    except OSError:
        waited_ns = None
    return _Cpu(time.process_time_ns(), waited_ns)


class HostedRun:
    """One script being served."""

    def __init__(self, script: Script, size: int = 0) -> None:
        self.id = secrets.token_hex(8)
        self.size = size
        self.duration_ns = script.duration_ns
        self.expires_ns = NEVER
        # Memory views give plain ints, several times faster than numpy's scalars.
        self.udp, self.first_step = script.udp.data, script.first_step.data
        self.awaited, self.wait_ns = script.awaited.data, script.wait_ns.data
        self.send, self.push_ns = script.send.data, script.push_ns.data
        self.client_total = None if script.client_total is None else script.client_total.data
        tags = connection_tags(script.key, len(script.udp))
        self.tags = {tags[at : at + TAG_BYTES]: at // TAG_BYTES for at in range(0, len(tags), TAG_BYTES)}
        self.tags[sync_tag(script.key)] = SYNC
        self.claimed = bytearray(len(script.udp))

        self.proved: set[str] = set()
        self.open: set[Closable] = set()
        self.zero_ns = NEVER
        self.ended_ns = NEVER
        self.awaiting_zero: list[Callable[[int], None]] = []
        self._cpu_at_zero: _Cpu | None = None
        self._cpu_at_end: _Cpu | None = None

        self.before, self.after = Traffic(), Traffic()
        self.plays = 0
        self.steps_owed = len(script.send) if script.client_total is None else 0
        self.steps_done = 0
        self.datagrams_missing = 0
        self.datagrams_unproved = 0
        self.pushes = 0
        self.push_lateness_min_ns = NEVER
        self.push_lateness_max_ns = 0

    def set_zero(self, zero_ns: int, now: int, timers: Timers) -> None:
        self.zero_ns = zero_ns
        self.expires_ns = max(now, zero_ns) + 2 * self.duration_ns + KEEP_NS
        timers.at(zero_ns, self._note_cpu_at_zero, self)
        waiting, self.awaiting_zero = self.awaiting_zero, []
        for resume in waiting:
            resume(now)

    def end(self, now: int) -> None:
        if self.ended_ns == NEVER:
            self.ended_ns, self._cpu_at_end = now, _read_cpu()
            self.expires_ns = now + KEEP_NS

    def count_push(self, lateness_ns: int) -> None:
        self.pushes += 1
        self.push_lateness_min_ns = min(self.push_lateness_min_ns, lateness_ns)
        self.push_lateness_max_ns = max(self.push_lateness_max_ns, lateness_ns)

    def report(self, now: int) -> dict[str, Any]:
        cpu_s = cpu_wait_s = elapsed_s = None
        if (first := self._cpu_at_zero) is not None:
            last = self._cpu_at_end or _read_cpu()
            cpu_s = max(0, last.used_ns - first.used_ns) / 1e9
            if first.waited_ns is not None and last.waited_ns is not None:
                cpu_wait_s = max(0, last.waited_ns - first.waited_ns) / 1e9
            elapsed_s = max(0, min(now, self.ended_ns) - self.zero_ns) / 1e9
        return {
            "started": self.zero_ns != NEVER,
            "ended": self.ended_ns != NEVER,
            "before_zero": self.before.report(),
            "after_zero": self.after.report(),
            "connections": self.plays,
            "datagrams_missing": self.datagrams_missing,
            "datagrams_unproved": self.datagrams_unproved,
            "pushes": self.pushes,
            "push_lateness_min_ns": self.push_lateness_min_ns if self.pushes else None,
            "push_lateness_max_ns": self.push_lateness_max_ns if self.pushes else None,
            "steps": self.steps_done,
            "unfinished_steps": self.steps_owed - self.steps_done,
            "elapsed_s": elapsed_s,
            "cpu_s": cpu_s,
            "cpu_wait_s": cpu_wait_s,
        }

    def _note_cpu_at_zero(self, now: int) -> None:
        self._cpu_at_zero = _read_cpu()


class Runs:
    """All that a host serves. A tag that is not found here gets no answer."""

    def __init__(self) -> None:
        self.timers = Timers()
        self.by_id: dict[str, HostedRun] = {}
        self.ever_given = False
        self.on_proof: Callable[[int], None] = lambda now: None

    def has_room_for(self, size: int) -> bool:
        held = sum(run.size for run in self.by_id.values())
        return len(self.by_id) < MAX_RUNS and held + size <= MAX_HELD_BYTES

    def add(self, run: HostedRun, now: int) -> None:
        """Serve `run`, in place of any earlier one with the same key."""
        if earlier := self.find(next(reversed(run.tags))):
            self.forget(earlier[0].id)
        run.expires_ns = now + run.duration_ns + KEEP_NS
        self.by_id[run.id] = run
        self.ever_given = True

    def find(self, tag: bytes) -> tuple[HostedRun, int] | None:
        """The run that a tag belongs to, and the connection's number or SYNC."""
        for run in self.by_id.values():
            connection = run.tags.get(tag)
            if connection is not None:
                return run, connection
        return None

    def is_proved(self, address: str) -> bool:
        return any(address in run.proved for run in self.by_id.values())

    def forget(self, run_id: str) -> None:
        if run := self.by_id.pop(run_id, None):
            for connection in list(run.open):
                connection.close()
            run.awaiting_zero.clear()
            self.timers.cancel(run)

    def expire(self, now: int) -> None:
        for run in list(self.by_id.values()):
            if now >= run.expires_ns:
                self.forget(run.id)
