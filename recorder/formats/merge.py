"""Merges the sources of one recording, so that nothing is counted twice."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tracemix.recorder.formats.apps import with_package_names
from tracemix.recorder.formats.base import UNNAMED, Clock, Parsed
from tracemix.recorder.formats.clocks import starts_of
from tracemix.traces.payload import as_payload
from tracemix.traces.table import NET_KINDS, STATE_KINDS, Mask, Meta, Source, Trace, concat, make_trace
from tracemix.traces.totals import covered_ns
from tracemix.traces.units import format_duration


def merge(sources: Sequence[Parsed], utc_offset_ns: int | None = None) -> Parsed:
    """One source that holds them all. Where two hold one kind at one time, the higher rank is kept."""
    uids = {name: uid for source in sources for name, uid in source.uids.items()}
    starts, notes = starts_of(sources, utc_offset_ns)
    traces = [with_package_names(source.trace, uids) for source in sources]
    if len(sources) == 1:
        return replace(sources[0], trace=traces[0].with_meta(**_provenance(sources, traces[0].meta)))
    if (
        len({trace.meta.sources[kind].bytes for trace in traces for kind in NET_KINDS if kind in trace.meta.sources})
        > 1
    ):
        traces = [as_payload(trace) for trace in traces]
    placed = [
        (start, replace(source, trace=trace)) for start, source, trace in zip(starts, sources, traces, strict=True)
    ]
    placed.sort(key=lambda pair: (-pair[1].rank, -pair[1].trace.meta.duration_ns))
    kept: list[Trace] = []
    for index, (start, source) in enumerate(placed):
        trace = _shifted(source.trace, start, kept)
        for (better_start, better), better_rows in zip(placed[:index], kept, strict=True):
            count = len(trace)
            trace = _without_overlap(trace, source, better, better_start, better_rows)
            if len(trace) < count:
                notes.append(f"{count - len(trace):,} rows of {source.format} gave way to {better.format}.")
        kept.append(trace)
    meta = _merged_meta(placed, kept, notes)
    return Parsed(
        " + ".join(dict.fromkeys(source.format for source in sources)),
        concat(kept, replace(meta, **_provenance(sources, meta))),
        _clock(sources, starts),
        uids,
        cut_off=any(source.cut_off for source in sources),
    )


def _shifted(trace: Trace, start: int, others: list[Trace]) -> Trace:
    taken = max((int(other.ints("sequence").max(initial=-1)) + 1 for other in others), default=0)
    sequence = trace.actions["sequence"].to_numpy()
    return trace.with_columns(t_ns=trace.ints("t_ns") + start, sequence=np.where(sequence < 0, -1, sequence + taken))


def _without_overlap(trace: Trace, source: Parsed, better: Parsed, start: int, better_rows: Trace) -> Trace:
    if source.format == better.format and not better.whole_phone:
        return trace.where(~np.isin(_fingerprints(trace), _fingerprints(better_rows)))
    kinds = set(better.trace.meta.sources)
    if kinds & {"net_send", "net_recv"}:
        kinds.update(NET_KINDS)
    rivals = trace.is_kind(*kinds)
    apps = set(better.trace.actions["app"].unique())
    if not better.whole_phone and UNNAMED not in apps:
        rivals &= trace.actions["app"].isin([*apps, UNNAMED]).to_numpy()
    return _cut_out(trace, rivals, start, start + better.trace.meta.duration_ns) if rivals.any() else trace


def _fingerprints(trace: Trace) -> Any:
    return pd.util.hash_pandas_object(trace.actions.drop(columns=["sequence", "anchor"]), index=False).to_numpy()


def _cut_out(trace: Trace, rows: Mask, start: int, end: int) -> Trace:
    """Remove `rows` between `start` and `end`. States and samples keep their parts on either side."""
    begins = trace.ints("t_ns")
    ends = begins + trace.ints("dur_ns")
    spans = rows & (trace.is_kind(*STATE_KINDS) | trace.is_sampled()) & (begins < end) & (ends > start)
    parts = [
        trace.where(~spans & ~(rows & (begins >= start) & (begins <= end))),
        _clipped(trace.where(spans & (begins < start)), 0, start),
        _clipped(trace.where(spans & (ends > end)), end, int(ends.max())),
    ]
    return concat(parts, trace.meta)


def _clipped(trace: Trace, start: int, end: int) -> Trace:
    begins = np.maximum(trace.ints("t_ns"), start)
    durations = np.minimum(trace.ints("t_ns") + trace.ints("dur_ns"), end) - begins
    share = np.where(trace.is_sampled() | trace.is_kind("frames"), durations / np.maximum(trace.ints("dur_ns"), 1), 1)
    amount, offset = (np.rint(trace.ints(name) * share).astype(np.int64) for name in ("amount", "offset"))
    offset = np.where(trace.ints("offset") < 0, -1, offset)
    return make_trace(trace.actions.assign(t_ns=begins, dur_ns=durations, amount=amount, offset=offset), trace.meta)


def _merged_meta(placed: list[tuple[int, Parsed]], kept: list[Trace], notes: list[str]) -> Meta:
    metas = [source.trace.meta for _, source in placed]
    starts = np.array([start for start, _ in placed])
    ends = starts + [meta.duration_ns for meta in metas]
    duration = int(ends.max())
    sources, partly = {}, dict[int, list[str]]()
    for kind in dict.fromkeys(kind for meta in metas for kind in meta.sources):
        holders = [index for index, meta in enumerate(metas) if kind in meta.sources]
        used = [metas[i].sources[kind] for i in holders if i == holders[0] or kept[i].is_kind(kind).any()]
        name = " + ".join(dict.fromkeys(source.name for source in used))
        sources[kind] = Source(name, "sampled" if any(s.quality == "sampled" for s in used) else "exact", used[0].bytes)
        if (covered := covered_ns(starts[holders], ends[holders])) < 0.9 * duration:
            partly.setdefault(covered, []).append(kind)
    for covered, kinds in partly.items():
        notes.append(
            f"Recorded for only {format_duration(covered)} of {format_duration(duration)}: {', '.join(kinds)}."
        )
    return Meta(
        duration,
        sources,
        device={key: value for meta in reversed(metas) for key, value in meta.device.items()},
        cpu_speed={key: value for meta in reversed(metas) for key, value in meta.cpu_speed.items()},
        notes=list(dict.fromkeys([*(note for meta in metas for note in meta.notes), *notes])),
        details={key: value for meta in reversed(metas) for key, value in meta.details.items()},
    )


def _provenance(sources: Sequence[Parsed], meta: Meta) -> dict[str, Any]:
    """What was read and how well, without the files' names. An exported trace keeps its own account."""
    if len(sources) == 1 and sources[0].exported:
        return {}
    notes = list(meta.notes)
    for source in sources:
        if source.cut_off:
            notes.append(f"The {source.format} file is cut off; what was whole is imported.")
        if source.unknown:
            first = f", first number {source.first_unknown:,}" if source.first_unknown else ""
            total = source.understood + source.unknown
            notes.append(
                f"{source.unknown:,} of {total:,} {source.unit} of {source.format} were not understood{first}."
            )
    fields = ("format", "unit", "understood", "unknown", "cut_off", "figures")
    read = [{name: getattr(source, name) for name in fields} for source in sources]
    return {"origin": "import", "notes": list(dict.fromkeys(notes)), "details": {**meta.details, "imported": read}}


def _clock(sources: Sequence[Parsed], starts: list[int]) -> Clock:
    def at_zero(name: str) -> int | None:
        readings = ((getattr(source.clock, name), start) for source, start in zip(sources, starts, strict=True))
        return next((reading - start for reading, start in readings if reading is not None), None)

    return Clock(at_zero("boot_ns"), at_zero("utc_ns"))
