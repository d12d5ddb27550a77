"""The plan of a stress run: each sequence once, the segments of its schedule, and a short rehearsal."""

import math
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tracemix.remote_host.script import Script
from tracemix.remote_host.tag import TAG_BYTES, connection_tags
from tracemix.replayer.connections import CONNECT
from tracemix.replayer.stress.config import MAX_IN_FLIGHT, StressConfig, load_config
from tracemix.replayer.stress.program import Program, make_program
from tracemix.replayer.stress.schedule import Schedule, Segment, make_schedule
from tracemix.replayer.target import Needs
from tracemix.traces.events import with_sequences
from tracemix.traces.payload import as_payload
from tracemix.traces.scaling import Scale, scaled
from tracemix.traces.table import Meta, Trace, make_trace
from tracemix.traces.units import SECOND

WORKERS = 32
# Connecting costs ten exchanges, so a pool that grew in each short stall would make the stall a long one.
_POOL_COVERS_S = 0.2
_LOG_BYTES_A_PERIOD = 4000
_HARD_FROM = 200


@dataclass(frozen=True, eq=False)
class StressPlan:
    program: Program
    schedule: Schedule
    rehearsal: "StressPlan | None"
    hard: bool = False
    """Whether the rate may be so high that a pause of some milliseconds would show."""
    stretch: float = 1.0
    """How many times its recorded length a sequence may take before its timeout begins to count."""

    @property
    def needs(self) -> Needs:
        config, udp = self.schedule.config, self.program.entries["udp"]
        return Needs(
            duration_ns=config.duration,
            disk_bytes=self.program.disk_bytes,
            results_bytes=config.duration // config.interval_ns * _LOG_BYTES_A_PERIOD,
            tcp=bool(len(udp)),
            udp=bool(udp.any()),
        )

    def for_one_device(self) -> tuple[dict[str, Any], Script | None]:
        """The engine's entries and the remote host's script, under a new key."""
        assert self.rehearsal is not None
        own, other = self.program.script, self.rehearsal.program.script
        script = _joined(own, other, self.schedule.config.duration) if own and other else None
        tags = connection_tags(script.key, len(script.udp)) if script else b""
        split = TAG_BYTES * len(self.program.entries["udp"])
        rehearsal = {f"rehearsal.{name}": value for name, value in self.rehearsal._entries(tags[split:]).items()}
        return {**self._entries(tags[:split]), **rehearsal}, script

    def _entries(self, tags: bytes) -> dict[str, Any]:
        program, schedule, config = self.program, self.schedule, self.schedule.config
        return {
            **program.entries,
            **_segments("segment", schedule.segments),
            **_segments("change", schedule.changes),
            "tags": tags,
            "length_ns": (program.length_ns * self.stretch).clip(max=2.0**61).astype(np.int64),
            "mean_length_ns": int(program.length_ns.mean()),
            "cycle_ns": schedule.cycle_ns,
            "mode": config.mode,
            "duration_ns": config.duration,
            "interval_ns": config.interval_ns,
            "timeout_ns": config.timeout,
            "in_flight": config.in_flight,
            "think_ns": config.think or 0,
            "wanted_rate": repr(schedule.wanted_rate or 0.0),
            "workers": WORKERS if (program.entries["op"] < CONNECT).any() else 0,
            "pool": self._pool(),
            "reserved_descriptors": MAX_IN_FLIGHT if self.hard else 0,
        }

    def _pool(self) -> int:
        """About as many connections as the highest load will need at once. The pool grows if that is too few."""
        entries, config = self.program.entries, self.schedule.config
        leases = int(((entries["connects"] == 0) & (entries["udp"] == 0)).sum()) / self.program.sequences
        at_once, cycle_s = self.schedule.peak, self.program.length_ns.mean() / SECOND + _POOL_COVERS_S
        if config.mode == "gentle":
            at_once *= cycle_s
        elif config.think or config.rate:
            at_once = min(at_once, (self.schedule.wanted_rate or at_once * SECOND / (config.think or 1)) * cycle_s)
        return math.ceil(leases * min(at_once + 1, config.in_flight))


def make_stress_plan(trace: Trace, config: StressConfig, scale: Scale, *, steered: bool = False) -> StressPlan:
    """`steered` says that the level may be changed during the run, so that nothing is known of its peak."""
    program = make_program(scaled(with_sequences(as_payload(trace)), scale))
    schedule = make_schedule(config, program.sequences * SECOND / max(1, trace.meta.duration_ns))
    hard = steered or config.mode == "queued" or schedule.peak >= _HARD_FROM
    return StressPlan(program, schedule, _rehearsal(program, hard), hard, max(1.0, scale.cpu, scale.file, scale.net))


def _rehearsal(program: Program, hard: bool) -> StressPlan:
    """The smallest sequences that go through the code that `program` will need."""
    sequences = [["cpu"]]
    if program.script is not None:
        sequences += [["net_send", "net_recv"]] * 14
    if program.entries["connects"].any():
        sequences += [["net_connect", "net_send", "net_recv", "net_close"]]
    number, kind = zip(*((i, kind) for i, kinds in enumerate(sequences) for kind in kinds), strict=True)
    columns = {"t_ns": np.arange(len(kind)), "kind": kind, "sequence": number, "amount": 16}
    trace = make_trace({**columns, "resource": [f"tcp/c{i}" for i in number]}, Meta())
    load = {"duration": "400ms", "start": 10_000} if hard else {"duration": "100ms", "start": 200}
    config = load_config({**load, "interval": "100ms", "timeout": "50ms", "in_flight": 8})
    return StressPlan(make_program(trace), make_schedule(config, 1), None)


def _segments(name: str, segments: Sequence[Segment]) -> dict[str, Any]:
    """A plan holds no floats, so the levels travel as their bits. Of several at one time, the last holds."""
    levels = dict(segments)
    return {
        f"{name}_ns": np.array(list(levels), np.int64),
        f"{name}_level": np.array(list(levels.values()), np.float64).view(np.int64),
    }


def _joined(first: Script, second: Script, duration_ns: int) -> Script:
    names = ("udp", "awaited", "wait_ns", "send", "push_ns", "client_total")
    columns: dict[str, Any] = {name: np.concatenate([getattr(first, name), getattr(second, name)]) for name in names}
    first_step = np.concatenate([first.first_step, second.first_step[1:] + first.first_step[-1]])
    return replace(first, key=secrets.token_bytes(16), first_step=first_step, duration_ns=duration_ns, **columns)
