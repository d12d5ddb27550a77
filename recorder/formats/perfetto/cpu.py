"""Turns context switches into each thread's CPU bursts."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from tracemix.recorder.formats.perfetto.speeds import CoreSpeeds, running_sums
from tracemix.recorder.formats.perfetto.tasks import Owners, Tasks
from tracemix.recorder.formats.rows import labels, rows
from tracemix.traces.arrays import starts_group
from tracemix.traces.table import Ints, Trace
from tracemix.traces.totals import union

# A preempted thread's state has none of these bits; the kernel's version decides which higher one it has.
_ASLEEP = 0xFF
_LOST = -1
_NONE = np.zeros(0, np.int64)


class Core(NamedTuple):
    """A core's capacity at its highest frequency, on any scale that all cores share."""

    capacity: int
    max_khz: int


class _Log:
    """Times with a thread id each, kept compactly."""

    def __init__(self) -> None:
        self.times, self.tids = array("q"), array("i")

    def extend(self, times: Ints, tids: Any) -> None:
        self.times.frombytes(times.tobytes())
        self.tids.frombytes(np.asarray(tids, np.int32).tobytes())


class Scheduling:
    def __init__(self, tasks: Tasks, speeds: CoreSpeeds) -> None:
        self._tasks, self._speeds = tasks, speeds
        self._switches: dict[int, _Log] = defaultdict(_Log)
        self._asleep: dict[int, bytearray] = defaultdict(bytearray)
        self._wakings = _Log()
        self._frequencies: dict[int, _Log] = defaultdict(_Log)
        self.cpu = 0
        self.cores: dict[int, Core] = {}
        self.figures: dict[str, int | float] = {}
        self.weighted = False

    def switches(self) -> int:
        return sum(len(log.times) for log in self._switches.values())

    def span(self) -> list[int]:
        """Each core's first and last switch."""
        logs = (np.frombuffer(log.times, np.int64) for log in self._switches.values() if log.times)
        return [int(edge) for times in logs for edge in (times.min(), times.max())]

    def switched(self, t_ns: int, _: int, event: Any) -> None:
        log, tid = self._switches[self.cpu], event.next_pid
        log.times.append(t_ns)
        log.tids.append(tid)
        self._asleep[self.cpu].append(event.prev_state & _ASLEEP)
        if tid not in self._tasks.first_comms:
            self._tasks.first_comms[tid] = event.next_comm

    def woke(self, t_ns: int, _: int, event: Any) -> None:
        self._wakings.times.append(t_ns)
        self._wakings.tids.append(event.pid)

    def frequency_changed(self, t_ns: int, _: int, event: Any) -> None:
        self.set_frequency(event.cpu_id, t_ns, event.state)

    def set_frequency(self, cpu: int, t_ns: int, khz: int) -> None:
        if 0 < khz < 2**31:
            self._frequencies[cpu].times.append(t_ns)
            self._frequencies[cpu].tids.append(khz)

    def lost_events(self) -> None:
        """Who ran on this core after its last switch is not known."""
        if tids := self._switches[self.cpu].tids:
            tids[-1] = _LOST

    def add_compact(self, compact: Any, shift_ns: int) -> bool:
        """False if the columns do not fit together."""
        deltas, tids, states = compact.switch_timestamp, compact.switch_next_pid, compact.switch_prev_state
        if not len(deltas) == len(tids) == len(states) or len(compact.waking_timestamp) != len(compact.waking_pid):
            return False
        self._switches[self.cpu].extend(np.cumsum(np.array(deltas, np.int64)) + shift_ns, tids)
        self._asleep[self.cpu] += np.array(states, np.int64).astype(np.uint8).tobytes()
        self._wakings.extend(np.cumsum(np.array(compact.waking_timestamp, np.int64)) + shift_ns, compact.waking_pid)
        if not all(map(self._tasks.first_comms.__contains__, tids)):
            comms = dict(enumerate(compact.intern_table))
            for tid, index in zip(tids, compact.switch_next_comm_index, strict=False):
                self._tasks.first_comms.setdefault(tid, comms.get(index, b""))
        return True

    def bursts(self, owners: Owners, calls: Mapping[int, tuple[Ints, Ints]], zero_ns: int) -> Trace:
        """From waking to sleeping, less the thread's `calls`, which are rows of their own."""
        count = self.switches()
        self.weighted = all(cpu in self.cores and cpu in self._frequencies for cpu in self._switches)
        tids, *slices = (np.concatenate(part) for part in zip(*self._slices(zero_ns), strict=True))
        self.figures = {"switches": count, "busy_cpu_seconds": int(slices[1].sum() - slices[0].sum()) / 1e9}
        woken = dict(_by_thread(np.frombuffer(self._wakings.tids, np.int32)))
        wake_times = np.frombuffer(self._wakings.times, np.int64)
        columns: list[list[Any]] = [[_NONE] for _ in range(3)] + [[np.zeros(0, np.int32)]]
        for tid, own in _by_thread(tids):
            own = own[np.argsort(slices[0][own], kind="stable")]
            wakings = np.sort(wake_times[woken.pop(tid, _NONE)]) - zero_ns
            stretches = [part[own] for part in slices]
            self._speeds.note(tid, zero_ns, *stretches[:3])
            starts, ends, amounts = _thread_bursts(stretches, wakings, calls.get(tid))
            found = (starts, ends - starts, amounts, owners.numbers(tid, ends + zero_ns))
            for column, values in zip(columns, found, strict=True):
                column.append(values)
        del tids, slices, wake_times
        self._wakings = _Log()
        order = np.argsort(np.concatenate(columns[0]), kind="stable")
        t_ns, dur_ns, amount, owner = (np.concatenate(columns.pop(0))[order] for _ in range(4))
        return rows(
            "cpu",
            t_ns,
            dur_ns=dur_ns,
            amount=amount,
            app=labels(owner, owners.apps),
            thread=labels(owner, owners.threads),
        )

    def _slices(self, zero_ns: int) -> Iterator[tuple[Any, ...]]:
        """For each core, its stretches of one thread: id, start, end, weighted CPU time, whether it then slept."""
        for cpu in list(self._switches):
            log, asleep = self._switches.pop(cpu), np.frombuffer(self._asleep.pop(cpu, b""), np.uint8)
            order = np.argsort(log.times, kind="stable")
            times, tids = np.frombuffer(log.times, np.int64)[order] - zero_ns, np.frombuffer(log.tids, np.int32)[order]
            work = self._work_until(cpu, times, zero_ns) if self.weighted and len(times) else times
            busy = np.flatnonzero(tids[:-1] > 0)
            yield tids[busy], times[busy], times[busy + 1], work[busy + 1] - work[busy], asleep[order][busy + 1] > 0

    def _work_until(self, cpu: int, times: Ints, zero_ns: int) -> Ints:
        """Time on this core, as nanoseconds of the fastest core at its highest frequency."""
        log, core = self._frequencies[cpu], self.cores[cpu]
        order = np.argsort(log.times, kind="stable")
        changes = np.frombuffer(log.times, np.int64)[order] - zero_ns
        speed = np.frombuffer(log.tids, np.int32)[order] / core.max_khz
        speed *= core.capacity / max(other.capacity for other in self.cores.values())
        before = np.r_[0, np.cumsum(np.diff(changes) * speed[:-1])]
        last = np.maximum(np.searchsorted(changes, times, "right") - 1, 0)
        return np.asarray(np.rint(before[last] + (times - changes[last]) * speed[last]), np.int64)


def _by_thread(tids: Any) -> Iterator[tuple[int, Ints]]:
    order = np.argsort(tids, kind="stable")
    bounds = np.flatnonzero(starts_group(tids[order]))
    return zip(tids[order[bounds]].tolist(), np.split(order, bounds[1:]), strict=False)


def _thread_bursts(slices: list[Any], wakings: Ints, calls: tuple[Ints, Ints] | None) -> tuple[Ints, Ints, Ints]:
    starts, ends, work, slept = slices
    first = np.flatnonzero(np.r_[True, slept[:-1]])
    begins, finishes = starts[first], np.maximum.reduceat(ends, first)
    if len(wakings):
        woke = wakings[np.maximum(np.searchsorted(wakings, begins, "right") - 1, 0)]
        begins = np.where((woke >= np.r_[0, finishes[:-1]]) & (woke <= begins), woke, begins)
    if calls is None:
        return begins, finishes, np.add.reduceat(work, first)
    call_starts, call_ends = union(*calls)
    edges = np.unique(np.r_[begins, finishes, call_starts, call_ends])
    running = np.searchsorted(begins, edges[:-1], "right") > np.searchsorted(finishes, edges[:-1], "right")
    calling = np.searchsorted(call_starts, edges[:-1], "right") > np.searchsorted(call_ends, edges[:-1], "right")
    times, done = running_sums(starts, ends, work)
    done_at = np.interp(edges, times, done)
    amounts = np.diff(np.rint(done_at).astype(np.int64))
    keep = running & ~calling & (amounts > 0)
    return edges[:-1][keep], edges[1:][keep], amounts[keep]
