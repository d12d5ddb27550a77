"""Brings traces from different sources to common units, and says what the result can and cannot claim."""

from collections import Counter

import numpy as np

from tracemix.traces.payload import as_payload
from tracemix.traces.scaling import Scale, scaled
from tracemix.traces.table import KINDS, Meta, Source, Trace


def blend(traces: dict[str, Trace]) -> tuple[dict[str, Trace], Meta]:
    """The traces in payload bytes and at one CPU reference speed, and the metadata that they have together."""
    traces = {name: as_payload(trace) for name, trace in traces.items()}
    speed = _reference_speed(traces)
    notes = [
        f"{listed([name for name, trace in traces.items() if note in trace.meta.notes])}: {note}"
        for note in dict.fromkeys(note for trace in traces.values() for note in trace.meta.notes)
    ]
    if not speed and any(trace.is_kind("cpu").any() for trace in traces.values()):
        notes.append("No trace has a CPU reference speed, so a replay takes CPU time as that of its own target.")
    for runtime, reference in speed.items():
        own = {name: trace.meta.cpu_speed.get(runtime) for name, trace in traces.items()}
        if unknown := [name for name, trace in traces.items() if not own[name] and trace.is_kind("cpu").any()]:
            notes.append(f"No {runtime} speed is known for {listed(unknown)}: CPU time is taken as it stands.")
        traces = {
            name: scaled(trace, Scale(cpu=(own[name] or reference) / reference)) for name, trace in traces.items()
        }
    sources, lacking = _sources(traces)
    kinds_by_names: dict[str, list[str]] = {}
    for kind, names in lacking.items():
        kinds_by_names.setdefault(listed(names), []).append(kind)
    notes += [
        f"Not recorded for {names}: {', '.join(kinds)}. Those totals cover the other traces only."
        for names, kinds in kinds_by_names.items()
    ]
    return traces, Meta(sources=sources, cpu_speed=speed, notes=notes, details={"not_recorded": lacking})


def listed(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 5 else f"{', '.join(names[:4])} and {len(names) - 4} more"


def _reference_speed(traces: dict[str, Trace]) -> dict[str, float]:
    """The fastest speed of the runtime that most traces know, so that no burst outgrows its duration."""
    speeds = [trace.meta.cpu_speed for trace in traces.values() if trace.is_kind("cpu").any()]
    known = Counter(runtime for speed in speeds for runtime in sorted(speed))
    return {runtime: max(speed.get(runtime, 0) for speed in speeds) for runtime, _ in known.most_common(1)}


def _sources(traces: dict[str, Trace]) -> tuple[dict[str, Source], dict[str, list[str]]]:
    sources, lacking = {}, {}
    for kind in KINDS:
        known = [trace.meta.sources[kind] for trace in traces.values() if kind in trace.meta.sources]
        if not known or kind in ("screen", "foreground"):
            continue
        name = ", ".join(dict.fromkeys(source.name for source in known))
        if len(known) < len(traces):
            lacking[kind] = [name for name, trace in traces.items() if kind not in trace.meta.sources]
            name += f" ({len(known)} of {len(traces)} traces only)"
        sources[kind] = Source(name, "sampled" if any(source.quality == "sampled" for source in known) else "exact")
    return sources, lacking


def mean_brightness(traces: list[Trace]) -> int:
    """The mean of the known brightness over time, or 0."""
    screens = [trace.where(trace.is_kind("screen") & (trace.ints("amount") > 0)) for trace in traces]
    levels, times = (np.concatenate([[], *(part.ints(name) for part in screens)]) for name in ("amount", "dur_ns"))
    return round(np.average(levels, weights=times)) if times.sum() else 0
