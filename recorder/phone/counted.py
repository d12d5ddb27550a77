"""Turns samples of running totals into sampled rows: CPU, storage, network and frames."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

from tracemix.recorder.formats.base import uid_app
from tracemix.recorder.formats.dumpsys.counters import network_counters, parse_task, storage_counters
from tracemix.recorder.phone.samples import Sample, Samples
from tracemix.traces.table import SAMPLED, Meta, Source, Trace, make_trace, sources_for

Key = TypeVar("Key", bound=Hashable)
Totals = Mapping[Key, Sequence[int]]


class Row(NamedTuple):
    t_ns: int
    dur_ns: int
    app: str
    kind: str
    resource: str
    amount: int
    offset: int = -1
    thread: str = SAMPLED


class Step(NamedTuple):
    """The time between two samples."""

    t_ns: int
    dur_ns: int


def counted_traces(samples: Samples, start: int, end: int) -> Iterator[Trace]:
    """One trace for each probe that was sampled, with times since `start`."""
    for name, rows_of, kinds, source in (
        ("cpu", _cpu, ["cpu"], Source("/proc", "sampled")),
        ("storage", _storage, ["file_read", "file_write"], Source("storaged", "sampled")),
        ("network", _network, ["net_send", "net_recv"], Source("network counters", "sampled", "ip")),
        ("frames", _frames, ["frames"], Source("dumpsys gfxinfo", "sampled")),
    ):
        # A dump that timed out is empty, and must not look like counters that began anew.
        taken = [sample for sample in samples[name] if sample.text.strip() or name == "cpu"]
        # The last sample before the start stands for the start, and the first after the end for the end.
        first = max(sum(sample.middle_ns <= start for sample in taken) - 1, 0)
        taken = taken[first : sum(sample.middle_ns < end for sample in taken) + 1]
        if len(taken) < 2:
            continue
        times = [min(max(sample.middle_ns, start), end) - start for sample in taken]
        steps = [Step(before, after - before) for before, after in pairwise(times)]
        rows = [row for row in rows_of(taken, steps) if row.amount > 0]
        columns = {field: [row[index] for row in rows] for index, field in enumerate(Row._fields)}
        yield make_trace(columns, Meta(times[-1], sources_for(kinds, source)))


def cpu_outside(counted: Trace, pids: Collection[int]) -> Trace:
    """The CPU rows of all other processes."""
    inside = counted.names("thread").str.startswith(tuple(f"{pid}/" for pid in pids))
    return counted.where(counted.is_kind("cpu") & ~inside[counted.codes("thread")])


def _growth(
    taken: Sequence[Sample], steps: Sequence[Step], read: Callable[[str], Totals[Key]]
) -> Iterator[tuple[Step, Key, list[int]]]:
    """A total that is new, or smaller than before, has counted from zero."""
    last = dict(read(taken[0].text))
    for sample, step in zip(taken[1:], steps, strict=True):
        for key, totals in read(sample.text).items():
            before = last.get(key)
            if before is None or any(new < old for new, old in zip(totals, before, strict=True)):
                before = [0] * len(totals)
            last[key] = totals
            yield step, key, [new - old for new, old in zip(totals, before, strict=True)]


def _network(taken: Sequence[Sample], steps: Sequence[Step]) -> Iterator[Row]:
    sums: defaultdict[tuple[Step, int], list[int]] = defaultdict(lambda: [0, 0, 0, 0])
    for step, (uid, _), grown in _growth(taken, steps, network_counters):
        if any(grown):
            sums[step, uid] = [a + b for a, b in zip(sums[step, uid], grown, strict=True)]
    for (step, uid), (rx_bytes, rx_packets, tx_bytes, tx_packets) in sums.items():
        yield Row(*step, uid_app(uid), "net_send", f"tcp/{SAMPLED}", tx_bytes, tx_packets)
        yield Row(*step, uid_app(uid), "net_recv", f"tcp/{SAMPLED}", rx_bytes, rx_packets)


def _storage(taken: Sequence[Sample], steps: Sequence[Step]) -> Iterator[Row]:
    for step, (name, _), (read, written) in _growth(taken, steps, storage_counters):
        app = uid_app(int(name)) if name.isdigit() else name
        yield Row(*step, app, "file_read", f"data/{SAMPLED}", read)
        yield Row(*step, app, "file_write", f"data/{SAMPLED}", written)


def _frames(taken: Sequence[Sample], steps: Sequence[Step]) -> Iterator[Row]:
    def read(text: str) -> Totals[tuple[str, str]]:
        totals: dict[tuple[str, str], list[int]] = {}
        for package, *lines in (part.split("\n", 1) for part in re.split(r"(?m)^= ", text)[1:]):
            for pid, count in re.findall(r"for pid (\d+).*\nTotal frames rendered: (\d+)", "".join(lines)):
                totals[package, pid] = [int(count)]
        return totals

    for step, (package, _), (count,) in _growth(taken, steps, read):
        yield Row(*step, package, "frames", "", count)


class _Process(NamedTuple):
    uid: int
    pid: int
    started_ns: int


def _tasks(text: str) -> dict[_Process, dict[str, int]]:
    """For each process the CPU time of its threads, and under "" its own total."""
    uids = {int(pid): int(uid) for pid, uid in re.findall(r"^ *(\d+) +(\d+) *$", text, re.MULTILINE)}
    processes: dict[_Process, dict[str, int]] = {}
    uid, threads = -1, None
    for line in text.split("\n"):
        if line.startswith("= "):
            uid, threads = int(line[2:]), None
        elif not (task := parse_task(line)):
            continue
        elif uids:
            if task.id in uids:
                processes[_Process(uids[task.id], task.id, task.started_ns)] = {"": task.cpu_ns}
        elif threads is None:
            threads = processes[_Process(uid, task.id, task.started_ns)] = {"": task.cpu_ns}
        else:
            threads[str(task.id)] = task.cpu_ns
    return processes


def _cpu(taken: Sequence[Sample], steps: Sequence[Step]) -> Iterator[Row]:
    """What a process used beyond its listed threads is that of threads that have ended, or lost to rounding."""
    last = _tasks(taken[0].text)
    owed: defaultdict[_Process, int] = defaultdict(int)
    for sample, step in zip(taken[1:], steps, strict=True):
        for process, threads in _tasks(sample.text).items():
            # An older process can appear late: Android starts some ahead, and gives them a uid later.
            before = last.get(process, {} if process.started_ns >= taken[0].ns else threads)
            last[process] = threads
            used = {name: max(total - before.get(name, 0), 0) for name, total in threads.items()}
            owed[process] += used.pop("") - sum(used.values())
            used["rest"] = max(owed[process], 0)
            owed[process] -= used["rest"]
            for name, amount in used.items():
                # One thread cannot use more than the time that passed.
                shares = -(-amount // max(step.dur_ns, 1)) if name == "rest" and step.dur_ns > 10**8 else 1
                for share in range(shares):
                    thread = f"{process.pid}/{name}/{share}"
                    yield Row(*step, uid_app(process.uid), "cpu", f"cpu/{SAMPLED}", amount // shares, thread=thread)
