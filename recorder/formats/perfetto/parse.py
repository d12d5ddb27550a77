"""Reads a Perfetto trace in one pass, and joins what its parts found."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tracemix.errors import UserError
from tracemix.recorder.formats.base import Format, Parsed, check_import_memory
from tracemix.recorder.formats.perfetto.cpu import Core, Scheduling
from tracemix.recorder.formats.perfetto.files import FileEvents
from tracemix.recorder.formats.perfetto.network import NetworkEvents
from tracemix.recorder.formats.perfetto.schema import text
from tracemix.recorder.formats.perfetto.speeds import CoreSpeeds
from tracemix.recorder.formats.perfetto.states import StateEvents
from tracemix.recorder.formats.perfetto.stream import PacketStream, is_perfetto
from tracemix.recorder.formats.perfetto.tasks import Owners, Tasks
from tracemix.traces.table import MAX_TIME_NS, Meta, Source, Trace, concat, sources_for

_BYTES_A_SWITCH = 60
# Both file systems must be watched before no event means no use.
_FILE_EVENTS = {
    "file_write": ({"f2fs_write_begin", "f2fs_write_end"}, {"ext4_da_write_begin", "ext4_da_write_end"}),
    "file_sync": ({"f2fs_sync_file_enter"}, {"ext4_sync_file_enter"}),
}


def parse_perfetto(
    path: Path,
    packages: Mapping[str, int] | None = None,
    cores: Mapping[int, Core] | None = None,
    isolated: Mapping[int, int] | None = None,
    speeds: CoreSpeeds | None = None,
) -> list[Parsed]:
    """The trace's work, and its states if it has any.

    `packages` (name: uid), `cores` and `isolated` (an isolated process's uid: its app's) add to what the file says.
    `speeds` is filled in.
    """
    reader = _Reader(path, Tasks(packages or {}, isolated or {}), cores or {}, speeds or CoreSpeeds(()))
    reader.read()
    return reader.sources()


class _Reader:
    def __init__(self, path: Path, tasks: Tasks, cores: Mapping[int, Core], speeds: CoreSpeeds) -> None:
        self._name = path.name
        self._stream = PacketStream(path)
        self._tasks = tasks
        self._cpu, self._files = Scheduling(tasks, speeds), FileEvents()
        self._network, self._states = NetworkEvents(), StateEvents(tasks)
        self._cpu.cores.update(cores)
        self._device: dict[str, Any] = {}
        self._asked: set[str] = set()
        self._refused: set[str] = set()
        self._session: list[int] = []
        self._losses = 0
        self._overflowed = False
        self._events: dict[str | None, Callable[[int, int, Any], None]] = {
            "print": self._states.printed,
            "sched_switch": self._cpu.switched,
            "sched_waking": self._cpu.woke,
            "sched_wakeup": self._cpu.woke,
            "cpu_frequency": self._cpu.frequency_changed,
            "task_newtask": tasks.born,
            "task_rename": tasks.renamed,
        }
        for system in ("f2fs", "ext4", "ext4_da"):
            self._events[f"{system}_write_begin"] = self._files.write_began
            self._events[f"{system}_write_end"] = self._files.write_ended
            self._events[f"{system}_sync_file_enter"] = self._files.sync_began
            self._events[f"{system}_sync_file_exit"] = self._files.sync_ended

    def read(self) -> None:
        handlers: dict[str | None, Callable[[Any], None]] = {
            "ftrace_events": self._add_ftrace,
            "process_tree": self._tasks.add_tree,
            "packages_list": self._tasks.add_packages,
            "statsd_atom": self._states.add_atoms,
            "frame_timeline_event": self._states.add_frame,
            **dict.fromkeys(("network_packet", "network_packet_bundle", None), self._network.add),
        }
        for number, (which, packet) in enumerate(self._stream):
            if number % 1024 == 0:
                check_import_memory(self._name, (1 + self._cpu.switches()) * _BYTES_A_SWITCH)
            handlers.get(which, self._add_context)(packet)
        self._tasks.settle()

    def _add_ftrace(self, packet: Any) -> None:
        bundle, handlers = packet.ftrace_events, self._events
        # A kernel without the boot clock stamps events with another, and the bundle relates the two.
        shift = bundle.boot_timestamp - bundle.ftrace_timestamp if bundle.ftrace_clock else 0
        if not 0 <= shift < 2**62:
            shift = 0
        self._cpu.cpu = bundle.cpu
        if bundle.lost_events:
            self._losses += 1
            self._cpu.lost_events()
        if bundle.HasField("compact_sched") and not self._cpu.add_compact(bundle.compact_sched, shift):
            self._stream.unknown += 1
        for event in bundle.event:
            if (which := event.WhichOneof("which")) and (t_ns := event.timestamp + shift) < 2**62:
                handlers[which](t_ns, event.pid, getattr(event, which))

    def _add_context(self, packet: Any) -> None:
        """Absent parts of a packet read as empty, so each step here does nothing for a packet of another kind."""
        for source in packet.trace_config.data_sources:
            self._asked.update(_event_names(source.config.ftrace_config.ftrace_events))
        stats = packet.ftrace_stats
        self._refused.update(_event_names([*stats.unknown_ftrace_events, *stats.failed_ftrace_events]))
        self._overflowed |= any(b.chunks_overwritten or b.chunks_discarded for b in packet.trace_stats.buffer_stats)
        for number, cpu in enumerate(packet.cpu_info.cpus):
            if cpu.capacity and any(cpu.frequencies):
                self._cpu.cores[number] = Core(cpu.capacity, max(cpu.frequencies))
        for number, khz in enumerate(packet.sys_stats.cpufreq_khz):
            self._cpu.set_frequency(number, packet.timestamp, khz)
        if packet.timestamp and (packet.service_event.tracing_started or packet.service_event.tracing_disabled):
            self._session.append(packet.timestamp)
        info = packet.system_info
        if build := re.match(r"([\w .-]+)/[^/]+/([\w .-]+):([\w.]+)/", text(info.android_build_fingerprint)):
            self._device.update(model=f"{build[1]} {build[2]}", android=build[3])
        if info.android_sdk_version:
            self._device["api"] = info.android_sdk_version

    def _span(self) -> tuple[int, int]:
        """From the first event to the last. The session's own start and end count unless its buffer ran over."""
        times = [t_ns for part in (self._cpu, self._files, self._network, self._states) for t_ns in part.span()]
        if not times:
            raise UserError(
                f"{self._name} is a Perfetto trace without scheduling, file, network or state events",
                "Record with sched/sched_switch. For power rails or battery counters, run: tracemix energy FILE",
            )
        if not self._cpu.span() and not self._overflowed:
            times += self._session
        if max(times) - min(times) > MAX_TIME_NS or min(times) < 0:
            raise UserError(f"{self._name} is damaged: its events span more than a year", "Copy or record it again.")
        return min(times), max(times)

    def sources(self) -> list[Parsed]:
        zero, end = self._span()
        stream, tasks, owners = self._stream, self._tasks, Owners(self._tasks)
        files, calls = self._files.calls(owners, zero)
        network, states = self._network.rows(tasks, zero), self._states.rows(zero, end)
        watched = self._asked - self._refused
        kinds = [
            kind for kind, sets in _FILE_EVENTS.items() if kind in self._files.kinds or all(s & watched for s in sets)
        ]
        meta = Meta(end - zero, sources_for(kinds, Source("Perfetto")), self._device, notes=self._notes())
        if len(network):
            meta.sources.update(sources_for(("net_send", "net_recv"), Source("Perfetto", bytes="ip")))
        parts = [files, network]
        if self._cpu.span():
            parts.insert(0, self._cpu.bursts(owners, calls, zero))
            meta.sources["cpu"] = Source("Perfetto")
            meta.details["cpu_weighted"] = self._cpu.weighted
            if not self._cpu.weighted:
                meta.notes.append("CPU time is unweighted: the recording lacks the cores' capacities or frequencies.")
        parts = [part for part in parts if len(part)]
        work = concat(parts, meta) if len(parts) != 1 else Trace(parts[0].actions, _covering(meta, parts[0]))
        clock, uids = stream.clock(zero), {**tasks.uids, **tasks.packages}
        unknown = stream.unknown + self._network.unknown
        found = [
            Parsed(
                "Perfetto",
                work,
                clock,
                uids,
                stream.understood,
                unknown,
                "packets",
                None,
                stream.cut_off,
                self._cpu.figures,
                70,
            )
        ]
        if states.meta.sources:
            found.append(
                Parsed(
                    "Perfetto states",
                    states.with_meta(duration_ns=end - zero),
                    clock,
                    uids,
                    len(states),
                    unit="rows",
                    rank=60,
                )
            )
        return found

    def _notes(self) -> list[str]:
        notes = [f"The kernel lost events {self._losses:,} times, so totals are too low."] if self._losses else []
        return notes + ["Perfetto's buffer ran over, so a part of the recording is missing."] * self._overflowed


def _covering(meta: Meta, trace: Trace) -> Meta:
    return replace(meta, duration_ns=max(meta.duration_ns, trace.meta.duration_ns))


def _event_names(names: Any) -> set[str]:
    return {text(name).rpartition("/")[2] for name in names}


FORMAT = Format(
    "a Perfetto trace",
    lambda given: is_perfetto(given.head),
    lambda inputs, _: [source for given in inputs for source in parse_perfetto(given.path)],
)
