"""An experiment's file with its workloads loaded: windows, rests, and the runs to make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tracemix.analysis.radio import TailModel
from tracemix.api.mix import mix
from tracemix.errors import UserError
from tracemix.experiments.schedule import Slot, schedule
from tracemix.experiments.settings import IDLE, Experiment, Workload
from tracemix.mixer.intervals import foreground_stays
from tracemix.mixer.model.format import is_model
from tracemix.recorder.formats.power.profile import read_power_profile
from tracemix.replayer.plan import make_plan
from tracemix.traces.file import read_trace, trace_hash
from tracemix.traces.library import bundled, locate
from tracemix.traces.table import NET_KINDS, Trace
from tracemix.traces.units import MILLISECOND, SECOND, format_duration

PHONE_REST_NS = 30 * SECOND
_SLACK = 0.05  # of the planned length, and at least a second: room for a slower variant
_METER_OF = {"log_joules": "meter", "estimate_joules": "power_profile"}


@dataclass(frozen=True, eq=False)
class Design:
    """`home` is where the file's paths and commands start from, and `given` holds the file's own values."""

    settings: Experiment
    given: Mapping[str, Any]
    home: Path
    traces: Sequence[Trace]

    @cached_property
    def slots(self) -> list[Slot]:
        settings = self.settings
        metered = [not device.is_local or bool(device.meter or device.power_profile) for device in settings.devices]
        return schedule(
            **settings.model_dump(include={"seed", "warmup", "pilot", "repetitions"}),
            idle=metered if settings.idle is None else [settings.idle] * len(metered),
            workloads=len(self.traces),
            variants=len(settings.variants),
        )

    @cached_property
    def hashes(self) -> list[str]:
        return [trace_hash(trace) for trace in self.traces]

    @cached_property
    def planned_ns(self) -> list[int]:
        """Each workload's length under the variant that plans it longest."""
        paces = {(variant.timing, variant.rate) for variant in self.settings.variants}
        return [
            max(
                trace.meta.duration_ns if rate == 1 else make_plan(trace, timing, None, rate).workload.meta.duration_ns
                for timing, rate in paces
            )
            for trace in self.traces
        ]

    def tail_ns(self, device: int, workload: int) -> int:
        if self.settings.tail is not None:
            return self.settings.tail
        has_radio = not self.settings.devices[device].is_local and self.traces[workload].is_kind(*NET_KINDS).any()
        return TailModel().tail_ns if has_radio else 0

    def window_ns(self, device: int, workload: int) -> int:
        planned = self.planned_ns[workload]
        usual = planned + max(SECOND, round(_SLACK * planned)) + self.tail_ns(device, workload)
        return self.settings.window or round(usual / MILLISECOND) * MILLISECOND

    def rest_ns(self, device: int) -> int:
        usual = 0 if self.settings.devices[device].is_local else PHONE_REST_NS
        return usual if self.settings.rest is None else self.settings.rest

    def names(self, slot: Slot) -> dict[str, str]:
        return {
            "device": self.settings.device_names[slot.device],
            "workload": self.settings.workloads[slot.workload].title,
            "variant": IDLE if slot.idle else self.settings.variants[slot.variant].name,
        }

    def trace_for(self, slot: Slot) -> Trace:
        trace, brightness = self.traces[slot.workload], self.settings.brightness
        if slot.idle:
            return Trace(trace.actions.iloc[:0], trace.meta)
        if brightness is None or not trace.is_kind("screen").any():
            return trace
        return trace.with_columns(amount=np.where(trace.is_kind("screen"), brightness, trace.ints("amount")))


def load_design(settings: Experiment, given: Mapping[str, Any], home: Path) -> Design:
    """Read every input now, so that none is found wanting in the middle of the night."""
    design = Design(settings, given, home, [_load(workload, home, settings.seed) for workload in settings.workloads])
    for number, device in enumerate(settings.devices):
        if device.power_profile:
            read_power_profile(home / device.power_profile)
        for index, workload in enumerate(settings.workloads):
            planned, tail = design.planned_ns[index], design.tail_ns(number, index)
            if design.window_ns(number, index) <= planned + tail:
                raise UserError(
                    f"window: '{workload.title}' takes {format_duration(planned)} and a tail of "
                    f"{format_duration(tail)}, which leaves no room in {format_duration(settings.window or 0)}",
                    "Lengthen the window, or leave it out.",
                )
    for measure, key in _METER_OF.items():
        if measure in settings.measures and not any(getattr(device, key) for device in settings.devices):
            raise UserError(f"measures: no device has the {key} that {measure} needs", "Add it to a device.")
    return design


def _load(workload: Workload, home: Path, seed: int) -> Trace:
    name = workload.trace
    if name.lower().endswith((".yaml", ".yml")) or name.lower() in bundled(".yaml"):
        return mix(locate(name, home, ".yaml"), duration=workload.duration)
    path = locate(name, home)
    trace = read_trace(path)
    if not len(trace) and not trace.meta.duration_ns:
        raise UserError(f"The workload '{workload.title}' is empty", "Record or mix one with actions or a duration.")
    if is_model(trace):
        return mix(path, duration=workload.duration, seed=seed)
    if not workload.duration:
        return trace
    starts, ends = foreground_stays(trace)
    screen_on = f"{100 * int((ends - starts).sum()) / max(trace.meta.duration_ns, 1):.12g}%"
    return mix({"duration": workload.duration, "seed": seed, "screen_on": screen_on, "apps": [{"trace": str(path)}]})
