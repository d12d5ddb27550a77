"""Makes every decision of a replay ahead of time: from a trace to the engine's plan and the remote host's script."""

from dataclasses import dataclass, fields, replace
from itertools import chain
from typing import Any

import numpy as np

from tracemix.errors import UserError
from tracemix.remote_host.script import Script
from tracemix.remote_host.tag import connection_tags
from tracemix.replayer import ordering
from tracemix.replayer.connections import RECEIVE, pushes_of, with_bounded_connections
from tracemix.replayer.dummy_files import DummyFiles, dummy_files
from tracemix.replayer.groups import NONE, Rows, in_pieces, inverse, pick, rows_of
from tracemix.replayer.host_script import host_script, traffic_of
from tracemix.replayer.log import RECORD
from tracemix.replayer.states import StateSteps, state_steps
from tracemix.replayer.steps import ABSOLUTE, MARK, PUSH, STATE_OFF, Program, Steps, encode
from tracemix.replayer.target import Needs
from tracemix.replayer.turns import turns_among
from tracemix.replayer.workload import Timeline, Timing, push_of_sequence, timeline, work_of
from tracemix.traces.events import with_sequences
from tracemix.traces.payload import as_payload
from tracemix.traces.scaling import Scale, scaled
from tracemix.traces.table import MAX_TIME_NS, STATE_KINDS, Ints, Trace
from tracemix.traces.totals import union
from tracemix.traces.units import MILLISECOND, SECOND

MOST_ACTIONS = 30_000_000
# Idle time of this length at a trace's end is part of the load. Anything shorter is the last sequence's own.
KEPT_TAIL_NS = SECOND
# As in the engine's WakePolicy: the shortest pause in which a phone may suspend.
SUSPEND_FROM_NS = 250 * MILLISECOND
WORKERS_AT_START = 8


@dataclass(frozen=True, eq=False)
class Plan:
    """`entries` are for the engine. `workload` is the trace as planned, and `rows` holds each step's row in it."""

    entries: dict[str, Any]
    script: Script | None
    workload: Trace
    rows: Rows
    needs: Needs
    padding_bytes: int


def make_plan(
    trace: Trace, timing: Timing = "anchored", scale: Scale | None = None, rate: float = 1.0, least_ns: int = 0
) -> Plan:
    """The run lasts at least `least_ns`."""
    if len(trace) > MOST_ACTIONS or trace.meta.duration_ns / rate > MAX_TIME_NS:
        raise UserError(f"A replay holds at most {MOST_ACTIONS:,} actions and a year", "Use a shorter trace.")
    trace = with_bounded_connections(scaled(with_sequences(as_payload(trace)), scale or Scale()))
    times = timeline(trace, timing, rate)
    builder = _Builder(trace, times, least_ns)
    entries, needs, script = builder.entries(), builder.needs(), builder.script
    program, row = builder.program()
    workload, moved_to = _as_planned(trace, times, builder.states, builder.end_ns)
    padding_bytes = builder.padding_bytes
    del builder
    encoded, order = encode(program)
    rows = row[order] if moved_to is None else pick(moved_to, row[order]).astype(np.int32)
    return Plan({**entries, **encoded}, script, workload, rows, needs, padding_bytes)


class _Builder:
    """Puts together the steps of the work, then of states and marks, then one mark for the run's end."""

    def __init__(self, trace: Trace, times: Timeline, least_ns: int) -> None:
        self.trace, self.times = trace, times
        self.work, self.pushes = work, pushes = work_of(trace, times, pushes_of(trace, times))
        self.strands = strands = ordering.strands_of(work, trace.codes("thread")[work.row])
        traffic = traffic_of(trace, work)
        push = push_of_sequence(work, pushes, len(times.anchor))
        endings = ordering.Endings(work)
        self.states = state_steps(trace, times, work, endings, push)
        waits = (
            ordering.thread_waits(strands, endings),
            ordering.waker_waits(work, strands, endings, push),
            ordering.file_waits(work, strands, endings),
            chain.from_iterable(piece.waits(strands) for piece in traffic.pieces()),
        )
        self.waiting, self.awaited = ordering.distinct(waits, strands.strand)
        del endings
        self.turns = self.waiting[:0]
        if times.timing == "anchored":
            self.turns = turns_among(work, strands, self.waiting, self.awaited)
        self.files: DummyFiles = dummy_files(trace, work)
        self.traffic, self.arming, self.padding = traffic, traffic.arming(pushes), traffic.padding()
        self.padding_bytes = int(self.padding.sum())

        last_end = int((trace.ints("t_ns") + trace.ints("dur_ns")).max(initial=0))
        whole = round(trace.meta.duration_ns / times.rate)
        self.end_mark_ns = max(least_ns, whole if trace.meta.duration_ns - last_end >= KEPT_TAIL_NS else 0)
        self.end_ns = max(whole, least_ns)
        self.script = None
        if len(traffic.udp):
            self.script = host_script(traffic, times, self._planned, strands, pushes, max(self.end_ns, last_end))

    def _planned(self, actions: Rows) -> Ints:
        return self.times.planned(self.trace.ints("t_ns")[self.work.row[actions]], self.work.sequence[actions])

    def program(self) -> tuple[Program, Rows]:
        """All steps, and the trace's row of each."""
        work, states = self.work, self.states
        first_strand = int(self.strands.strand.max(initial=-1)) + 1
        end_strand = first_strand + int(states.steps.strand.max(initial=-1)) + 1
        end = {"head": MARK | ABSOLUTE, "sequence": len(self.times.anchor), "strand": end_strand}
        of_work = self._work_columns()
        # The largest arrays are no longer needed, and the copies below would double the peak.
        del self.traffic, self.files, self.padding, self.strands
        of_states = replace(states.steps, strand=states.steps.strand + np.int32(first_strand))
        columns = {}
        for name in (column.name for column in fields(Steps)):
            part = of_work.pop(name)
            columns[name] = np.concatenate([part, getattr(of_states, name), np.array([end.get(name, 0)], part.dtype)])
        following = rows_of(states.awaited != NONE)
        program = Program(
            steps=Steps(**columns),
            waiting=np.concatenate([self.waiting, following + np.int32(len(work))]),
            awaited=np.concatenate([self.awaited, states.awaited[following].astype(np.int32)]),
            turns=self.turns,
            anchors=np.append(self.times.divided(self.times.anchor), self.end_mark_ns),
            pushed=work.sequence[self.pushes],
            arming=self.arming,
        )
        return program, np.concatenate([work.row, states.row, np.array([NONE], np.int32)])

    def _work_columns(self) -> dict[str, Any]:
        work, times, files, found = self.work, self.times, self.files, self.traffic.found
        head = work.kind.astype(np.uint8)
        resource, extra = np.zeros(len(work), np.int32), np.zeros(len(work), np.int64)
        resource[files.rows], extra[files.rows] = files.file, files.offset
        resource[found.rows], extra[found.rows] = found.number, self.padding

        time = self._pauses()
        # A receive listens at once, for as long as the recorded pause. Its time says when the data is planned to come.
        receives = found.rows[found.kind == RECEIVE]
        extra[receives] = time[receives]
        anchors = times.divided(times.anchor)
        for rows in in_pieces(receives if times.timing == "anchored" else np.arange(len(work), dtype=np.int32)):
            time[rows] = self._planned(rows) - anchors[work.sequence[rows]]
        if times.timing == "absolute":
            head |= ABSOLUTE
        head[self.pushes] = PUSH | ABSOLUTE
        amount = self.trace.ints("amount")[work.row]
        strand = self.strands.strand
        return {
            "head": head,
            "time": time,
            "resource": resource,
            "amount": amount,
            "extra": extra,
            "sequence": work.sequence,
            "strand": strand,
        }

    def _pauses(self) -> Ints:
        """From the end of each action's latest predecessor in its sequence, or from the anchor, to its start."""
        work = self.work
        ready = pick(work.end, self.strands.previous)
        first = self.strands.previous == NONE
        ready[first] = self.times.anchor[work.sequence[first]]
        inside = work.sequence[self.waiting] == work.sequence[self.awaited]
        np.maximum.at(ready, self.waiting[inside], work.end[self.awaited[inside]])
        pauses: Ints = np.subtract(work.start, ready, out=ready).clip(0, out=ready)
        return pauses

    def entries(self) -> dict[str, Any]:
        types = self.states.types
        udp, open_before = self.traffic.udp, rows_of(self.traffic.found.open_before)
        listeners = len(np.unique(self.work.resource[self.pushes]))
        return {
            "workers": WORKERS_AT_START + min(listeners, 32),
            "alarms": self._alarms(),
            **self.files.entries(),
            "connection_udp": udp.astype(np.uint8),
            "connection_open": open_before,
            "connection_tags": connection_tags(self.script.key, len(udp)) if self.script else b"",
            "state_kinds": ",".join(kind for kind, _ in types),
            "state_types": ",".join(name for _, name in types),
            "recorded_states": ",".join(kind for kind in STATE_KINDS if kind in self.trace.meta.sources),
            **self._screen_at_zero(),
        }

    def _screen_at_zero(self) -> dict[str, int]:
        """The brightness of a screen that is on from the start, so that the app can have it on beforehand."""
        trace = self.trace
        kinds = ("screen",) if "screen" in trace.meta.sources else ("foreground", "frames")
        lit = trace.is_kind(*kinds) & (trace.ints("t_ns") < SECOND * self.times.rate)
        return {"screen_at_zero": int((trace.ints("amount") * trace.is_kind("screen"))[lit][0])} if lit.any() else {}

    def _alarms(self) -> Ints:
        """The absolute times at which the engine is needed after a pause long enough to suspend in."""
        work, states, times = self.work, self.states, self.times
        awake = [kind == "screen" or (kind, name) == ("wakelock", "partial") for kind, name in states.types]
        keeps_awake = np.array(awake, bool)[states.steps.resource] & (states.steps.head & 15 != STATE_OFF)
        moments = np.append(states.planned, self.end_mark_ns)
        spans = [(moments, moments + np.append(states.steps.extra * keeps_awake, 0) + SUSPEND_FROM_NS)]
        for rows in in_pieces(np.arange(len(work), dtype=np.int32)):
            start = self._planned(rows)
            spans.append(union(start, start + work.end[rows] - work.start[rows] + SUSPEND_FROM_NS))
        after_pause, _ = union(*map(np.concatenate, zip(*spans, strict=True)))
        if times.timing == "absolute":
            return np.setdiff1d(after_pause, np.setdiff1d(self._planned(self.pushes), moments))
        anchors = np.delete(times.divided(times.anchor), work.sequence[self.pushes])
        timers = [anchors, states.planned[states.steps.head & ABSOLUTE != 0], [self.end_mark_ns]]
        return np.intersect1d(after_pause, np.concatenate(timers))

    def needs(self) -> Needs:
        udp = self.traffic.udp
        return Needs(
            duration_ns=self.end_ns,
            states=frozenset(pair for pair in self.states.types if pair[0] in STATE_KINDS),
            disk_bytes=self.files.disk_bytes,
            results_bytes=(len(self.work) + len(self.states.row) + 1) * RECORD.itemsize,
            tcp=bool((~udp).any()),
            udp=bool(udp.any()),
        )


def _as_planned(trace: Trace, times: Timeline, states: StateSteps, end_ns: int) -> tuple[Trace, Rows | None]:
    """The trace at its planned times, and where each row has moved to, if any has."""
    if times.rate == 1:
        return trace.with_meta(duration_ns=end_ns), None
    start, duration = times.planned(trace.ints("t_ns"), times.sequence), trace.ints("dur_ns").copy()
    duration[states.row] = states.steps.extra
    order = np.argsort(start, kind="stable")
    actions = trace.actions.assign(t_ns=start, dur_ns=duration).take(order).reset_index(drop=True)
    end_ns = max(end_ns, int((start + duration).max(initial=0)))
    return Trace(actions, replace(trace.meta, duration_ns=end_ns)), inverse(order)
