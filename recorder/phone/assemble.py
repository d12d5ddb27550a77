"""Makes one trace of a raw folder, however much of the recording has arrived in it."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tracemix.errors import RunError, UserError
from tracemix.recorder.formats.base import Clock, Options, Parsed, log
from tracemix.recorder.formats.dumpsys.holds import trace_of_holds
from tracemix.recorder.formats.dumpsys.values import MS_NS
from tracemix.recorder.formats.merge import merge
from tracemix.recorder.formats.pcap import parse_capture
from tracemix.recorder.formats.perfetto import Core, CoreSpeeds, parse_perfetto
from tracemix.recorder.phone import precise
from tracemix.recorder.phone.counted import counted_traces, cpu_outside
from tracemix.recorder.phone.logs import logged_states
from tracemix.recorder.phone.owners import Owners
from tracemix.recorder.phone.raw import CAPTURE, FRIDA, PERFETTO, SAMPLES, Setup, read_setup
from tracemix.recorder.phone.samples import Samples
from tracemix.recorder.phone.states import history_states
from tracemix.traces.room import TooLarge
from tracemix.traces.table import FILE_KINDS, STATE_KINDS, Meta, Source, Trace, concat, make_trace
from tracemix.traces.units import format_bytes, format_duration

NO_CAPTURE = "The capture was left out"
_COUNTERS_RANK, _STATES_RANK, _FRIDA_RANK = 20, 65, 95
_ATTACH_NS = 120 * 10**9


def assemble(folder: Path, *, samples_only: bool = False) -> Parsed:
    """The trace, with real names, on a clock whose `boot_ns` is its time zero. `samples_only` is for live totals."""
    setup = read_setup(folder)
    recording = _Assembly(folder, setup, Samples(folder / SAMPLES, setup.token), samples_only)
    return recording.merged()


class _Assembly:
    def __init__(self, folder: Path, setup: Setup, samples: Samples, samples_only: bool) -> None:
        if not samples["start"]:
            raise RunError("the recording ended before it had begun", "Record again")
        self._folder, self._setup, self._samples = folder, setup, samples
        self._owners = Owners(setup, samples)
        self._notes = list(setup.notes)
        self._samples_only = samples_only
        self._hooked = [] if samples_only else list(_read_hooks(folder / FRIDA))
        self._speeds = CoreSpeeds(name for trace, _ in self._hooked for name in trace.names("thread"))
        self._end = (samples["end"] or samples.all)[-1].ns
        # The trace begins once Frida is attached, so that one source covers each kind throughout.
        began = samples["start"][0].ns
        attached = [zero for trace, zero in self._hooked if trace.meta.duration_ns and zero < began + _ATTACH_NS]
        self._start = max([began, *(zero for zero in attached if zero < self._end)])
        if not samples["end"] and not samples_only:
            self._notes.append("The recording was cut short; the trace holds what had arrived.")
        if setup.duration_ns is not None:
            self._end = min(self._end, self._start + setup.duration_ns)
        if samples.jumps:
            self._notes.append("The phone's wall clock was set during the recording; the trace is not affected.")

    def merged(self) -> Parsed:
        states, exact = list(self._states()), []
        edges = precise.logged_edges(self._samples, self._owners)
        if not self._samples_only:
            exact = [*self._perfetto(edges), *self._capture()]
        for shell in states:
            shell.trace = precise.sharpened(shell.trace, shell.clock.boot_ns or 0, edges)
        counters = list(self._counters())
        exact += self._with_frida(states, counters)
        frame = Parsed("", make_trace({"t_ns": []}, Meta(self._end - self._start)), Clock(boot_ns=self._start), rank=0)
        sources = [source for source in (*exact, *states, *counters) if source.trace.meta.duration_ns]
        trace = merge([frame, *sources]).trace
        notes = [note for note in trace.meta.notes if " gave way to " not in note]
        if trace.meta.sources.get("net_recv", Source("")).quality == "exact":
            notes = [note for note in notes if "payload is estimated" not in note]
        weighted = trace.meta.details.get("cpu_weighted", False) and trace.meta.sources["cpu"].quality == "exact"
        details: dict[str, Any] = {"apps": self._owners.apps, "cpu_weighted": weighted}
        if self._owners.services:
            details["services"] = self._owners.service_totals(trace)
            self._notes += _services_note(details["services"], self._setup.include_services)
            if not self._setup.include_services:
                trace = trace.where(~trace.actions["app"].isin(self._owners.services).to_numpy())
        trace = trace.with_meta(
            duration_ns=self._end - self._start,
            device=self._setup.device,
            cpu_speed=self._setup.cpu_speed,
            origin="record",
            notes=[*self._notes, *notes],
            details=details,
        )
        clock = Clock(self._start, self._start + self._samples["start"][0].offset_ns)
        return Parsed(
            "phone recording", trace, clock, self._owners.uids, whole_phone=not self._owners.apps, exported=True
        )

    def _placed(self, source: Parsed, zero_ns: int) -> Parsed:
        """The recorded apps' part of `source`, whose time zero is at `zero_ns`, within the recording."""
        trace = self._owners.kept(source.trace, source.uids)
        first, last = max(zero_ns, self._start), min(zero_ns + trace.meta.duration_ns, self._end)
        trace = _between(trace, first - zero_ns, max(last, first) - zero_ns)
        return replace(source, trace=trace, clock=Clock(boot_ns=first), uids={})

    def _counters(self) -> Iterator[Parsed]:
        for trace in counted_traces(self._samples, self._start, self._end):
            name = next(iter(trace.meta.sources.values())).name
            yield self._placed(Parsed(name, trace, rank=_COUNTERS_RANK), self._start)

    def _states(self) -> Iterator[Parsed]:
        start, end = self._start // MS_NS, -(-self._end // MS_NS)
        history = history_states(self._samples, self._setup, start, end)
        if history is None and self._samples["history"]:
            self._notes.append("Android kept no battery history; it keeps none while plugged in and full.")
        for states in filter(None, [history, *logged_states(self._samples, start, end)]):
            meta = Meta(sources=states.sources, notes=list(states.notes))
            trace = trace_of_holds(states.holds, states.start, max(states.end, states.start), meta)
            name = next(iter(states.sources.values())).name
            yield self._placed(Parsed(name, trace, rank=_STATES_RANK), states.start * MS_NS)

    def _perfetto(self, edges: precise.Edges) -> Iterator[Parsed]:
        """Its work and frames. Its other states lack those from before the start, so they only go into `edges`."""
        if not self._setup.has_perfetto:
            return
        cores = {number: Core(capacity, khz) for number, capacity, khz in self._setup.cores}
        try:
            found = parse_perfetto(
                self._folder / PERFETTO, self._owners.uids, cores, self._owners.isolated, self._speeds
            )
        except TooLarge:
            raise
        except (UserError, FileNotFoundError):
            self._notes.append("Perfetto wrote nothing that can be read, so the sampled sources stand in.")
            return
        work, *rest = (self._placed(source, source.clock.boot_ns or 0) for source in found)
        # Events of another file system than the apps' would pass for a recording of no use.
        unseen = [kind for kind in FILE_KINDS if kind not in self._setup.perfetto_kinds]
        sources = {kind: source for kind, source in work.trace.meta.sources.items() if kind not in unseen}
        yield replace(
            work, trace=work.trace.where(~work.trace.is_kind(*unseen)).with_meta(sources=sources), cut_off=False
        )
        if (missed := self._end - self._start - work.trace.meta.duration_ns) > 10**9 and self._samples["end"]:
            self._notes.append(f"Perfetto lacks {format_duration(missed)}, for which the sampled sources stand in.")
        for source in rest:
            edges.update(precise.edges_of(source.trace, source.clock.boot_ns or 0))
            if frames := source.trace.meta.sources.get("frames"):
                drawn = source.trace.where(source.trace.is_kind("frames")).with_meta(sources={"frames": frames})
                yield replace(source, trace=drawn)

    def _capture(self) -> Iterator[Parsed]:
        if not (self._folder / CAPTURE).exists():
            return
        try:
            source = parse_capture([self._folder / CAPTURE], Options())
        except TooLarge:
            raise
        except UserError as error:
            # The cause may name addresses, so it stays out of the trace.
            log.warning("%s", error)
            self._notes.append(f"{NO_CAPTURE}: it cannot be read.")
            return
        zero = self._samples.boot_ns_of(source.clock.utc_ns or 0)
        if zero > self._end or zero + source.trace.meta.duration_ns < self._start:
            self._notes.append(f"{NO_CAPTURE}: it is not of the time of the recording.")
            return
        # A capture's file begins with its first packet and ends with its last, but it ran all the time.
        lead = max(zero - self._start, 0)
        trace = source.trace.with_columns(t_ns=source.trace.ints("t_ns") + lead)
        trace = trace.with_meta(duration_ns=self._end - zero + lead)
        yield self._placed(replace(source, trace=trace, whole_phone=True), zero - lead)

    def _with_frida(self, states: list[Parsed], counters: list[Parsed]) -> Iterator[Parsed]:
        entered = {pid for trace, _ in self._hooked for pid in trace.meta.details["pids"]}
        for trace, zero in self._hooked:
            weighted = self._speeds.weighted(trace, zero)
            source = self._placed(Parsed("Frida", weighted, rank=_FRIDA_RANK, whole_phone=False), zero)
            for shell in states:
                source.trace = precise.filled_in(source.trace, _on_clock_of(shell, source))
            for counted in counters:
                source.trace = _with_other_processes(source.trace, cpu_outside(_on_clock_of(counted, source), entered))
            yield source


def _read_hooks(folder: Path) -> Iterator[tuple[Trace, int]]:
    for app_folder in sorted(folder.glob("*")):
        from tracemix.recorder.phone.frida_trace import read_frida

        with contextlib.suppress(FileNotFoundError):
            yield read_frida(app_folder)


def _with_other_processes(hooked: Trace, sampled: Trace) -> Trace:
    """Frida's rows replace all others of their app, also those of a process without the agent, such as a WebView's."""
    own = sampled.where(sampled.actions["app"].isin(hooked.actions["app"].unique()).to_numpy())
    if not len(own):
        return hooked
    name = f"{hooked.meta.sources['cpu'].name} + {own.meta.sources['cpu'].name}"
    note = "Frida was not in all of the app's processes: the others' CPU is sampled, and their calls are missing."
    sources = {**hooked.meta.sources, "cpu": Source(name, "sampled")}
    return concat([hooked, own], replace(hooked.meta, sources=sources, notes=[*hooked.meta.notes, note]))


def _on_clock_of(source: Parsed, other: Parsed) -> Trace:
    """The part of `source` that falls into `other`, in its time."""
    ahead = (source.clock.boot_ns or 0) - (other.clock.boot_ns or 0)
    shifted = source.trace.with_columns(t_ns=source.trace.ints("t_ns") + ahead)
    return _between(shifted, 0, other.trace.meta.duration_ns)


def _between(trace: Trace, start: int, end: int) -> Trace:
    """The rows from `start`, the new time zero, to `end`. A burst or sample across an edge keeps its share."""
    begins, lengths = trace.ints("t_ns"), trace.ints("dur_ns")
    divisible = trace.is_kind("cpu", "frames") | trace.is_sampled()
    reaches_in = (divisible | trace.is_kind(*STATE_KINDS)) & (begins + lengths > start)
    rows = (begins <= end) & ((begins >= start) | reaches_in)
    first = np.maximum(begins[rows], start)
    inside = np.minimum((begins + lengths)[rows], end) - first
    amount = trace.ints("amount")[rows]
    cut = divisible[rows] & (inside < lengths[rows])
    amount[cut] = np.rint(amount[cut] * (inside[cut] / lengths[rows][cut]))
    actions = trace.where(rows).actions.assign(t_ns=first - start, dur_ns=inside, amount=amount)
    return Trace(actions, replace(trace.meta, duration_ns=end - start))


def _services_note(services: dict[str, dict[str, dict[str, int]]], included: bool) -> list[str]:
    def total(*kinds: str) -> int:
        return sum(used[kind]["amount"] for used in services.values() for kind in kinds if kind in used)

    if not services:
        return []
    ending = "That is in the trace, under their names." if included else "--include-services keeps that."
    return [
        f"Location, push, media and download services used {format_duration(total('cpu'))} of CPU and "
        f"{format_bytes(total('net_send', 'net_recv'))} of network besides, for this app or others. {ending}"
    ]
