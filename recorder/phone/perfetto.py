"""Asks a phone's Perfetto for scheduling, file and network events, and tries what it really gives."""

import re
import tempfile
from pathlib import Path

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import TraceConfig

from tracemix.device.phone import Phone
from tracemix.errors import UserError
from tracemix.recorder.formats.perfetto import parse_perfetto
from tracemix.recorder.phone.raw import PERFETTO, Setup

PACKETS = "android.network_packets"
FRAMES = "android.surfaceflinger.frametimeline"
ATOMS = "android.statsd"
_ATOMS = {"ble_scan": 2, "sensor": 5, "wakelock": 10, "screen": 29}
_EVENTS = [
    "sched/sched_switch",
    "sched/sched_waking",
    "task/task_newtask",
    "task/task_rename",
    "power/cpu_frequency",
    "f2fs/f2fs_write_begin",
    "f2fs/f2fs_write_end",
    "f2fs/f2fs_sync_file_enter",
    "f2fs/f2fs_sync_file_exit",
    "ext4/ext4_da_write_begin",
    "ext4/ext4_da_write_end",
    "ext4/ext4_sync_file_enter",
    "ext4/ext4_sync_file_exit",
]
_LONGEST_MS = 7 * 86_400_000
_TRIAL_MS = 700


def config(duration_ms: int | None, most_bytes: int, offered: frozenset[str], *, write_every_ms: int = 1000) -> bytes:
    """In binary form, in which an old Perfetto skips the fields that it does not know."""
    trace = TraceConfig(
        duration_ms=min(duration_ms or _LONGEST_MS, _LONGEST_MS),
        write_into_file=True,
        file_write_period_ms=write_every_ms,
        flush_period_ms=write_every_ms * 2,
        max_file_size_bytes=most_bytes,
    )
    trace.buffers.add(size_kb=32 * 1024)
    ftrace = trace.data_sources.add().config
    ftrace.name = "linux.ftrace"
    ftrace.ftrace_config.ftrace_events.extend(_EVENTS)
    ftrace.ftrace_config.buffer_size_kb = 4096
    ftrace.ftrace_config.drain_period_ms = 100
    ftrace.ftrace_config.compact_sched.enabled = True
    processes = trace.data_sources.add().config
    processes.name = "linux.process_stats"
    processes.process_stats_config.scan_all_processes_on_start = True
    processes.process_stats_config.record_thread_names = True
    for name in ("android.packages_list", "linux.system_info", "linux.sys_stats", FRAMES, PACKETS, ATOMS):
        if name in offered:
            source = trace.data_sources.add().config
            source.name = name
            if name == PACKETS:
                source.network_packet_trace_config.poll_ms = 250
            elif name == ATOMS:
                source.statsd_tracing_config.raw_push_atom_id.extend(_ATOMS.values())
            elif name == "linux.sys_stats":
                # Frequency events only tell of changes, and a core may go long without one.
                source.sys_stats_config.cpufreq_period_ms = 10_000
    return bytes(trace.SerializeToString())


def output(setup: Setup, path: str) -> tuple[str, str]:
    """Perfetto's `-o`, and where its standard output must be copied, so that the trace ends up in `path`."""
    return ("-", path) if setup.pipes_perfetto else (path, "/dev/null")


def trial(phone: Phone, setup: Setup) -> frozenset[str]:
    """Which of `cpu`, `file_write` and `file_sync` a short trace shows of a shell that writes and syncs a file."""
    path = phone.changes.temporary(f"{setup.remote_perfetto}-trial")
    scratch = phone.changes.temporary(f"{setup.remote}-trial")
    target, copy = output(setup, path)
    phone.script(
        f"while echo x >{scratch}; do dd if=/dev/null of={scratch} conv=fsync; sleep 0.1; done >/dev/null 2>&1 & "
        f"timeout 20 perfetto -c - -o {target} | cat >{copy}; kill $!",
        stdin=config(_TRIAL_MS, 1 << 26, frozenset()),
    )
    if not phone.exists(path):
        return frozenset()
    with tempfile.TemporaryDirectory(prefix="tracemix-") as folder:
        phone.pull(path, Path(folder) / PERFETTO)
        try:
            sources = parse_perfetto(Path(folder) / PERFETTO)
        except UserError:
            return frozenset()
    rows = sources[0].trace.actions
    own = rows[(rows["kind"] == "cpu") | rows["thread"].str.startswith(("sh-", "dd-"))]
    return frozenset(map(str, own["kind"].unique()))


def core_sizes(phone: Phone) -> list[list[int]]:
    """Each core's number, capacity and highest frequency in kHz, where the shell may read both."""
    listing = phone.script(
        "for core in /sys/devices/system/cpu/cpu[0-9]*; do "
        "echo ${core##*cpu} $(cat $core/cpu_capacity $core/cpufreq/cpuinfo_max_freq); done"
    ).out
    return [list(map(int, found)) for found in re.findall(r"^(\d+) ([1-9]\d*) ([1-9]\d*)$", listing, re.MULTILINE)]
