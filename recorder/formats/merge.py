"""Merges the sources of one recording, so that nothing is counted twice."""

from collections import Counter, defaultdict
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
    gave_way: Counter[tuple[str, str]] = Counter()
    kept = _without_repeats(placed, _without_overlaps(placed, gave_way), gave_way)
    notes += [f"{rows:,} rows of {worse} gave way to {better}." for (worse, better), rows in gave_way.items() if rows]
    meta = _merged_meta(placed, kept, notes)
    return Parsed(
        " + ".join(dict.fromkeys(source.format for source in sources)),
        concat(kept, replace(meta, **_provenance(sources, meta))),
        _clock(sources, starts),
        uids,
        cut_off=any(source.cut_off for source in sources),
    )


def _without_overlaps(placed: list[tuple[int, Parsed]], gave_way: Counter[tuple[str, str]]) -> list[Trace]:
    """Each source on the common clock, less what a better one covers. Partial files of one format add up."""
    starts = np.array([start for start, _ in placed])
    ends = starts + [source.trace.meta.duration_ns for _, source in placed]
    formats = pd.factorize(pd.Index([source.format for _, source in placed]))[0]
    whole_phone = np.array([source.whole_phone for _, source in placed])
    traces, taken = [], 0
    for index, (start, source) in enumerate(placed):
        trace = _shifted(source.trace, start, taken)
        rivals = (starts <= ends[index]) & (ends >= start) & (whole_phone | (formats != formats[index]))
        for better_start, better in (placed[rival] for rival in np.flatnonzero(rivals[:index])):
            if not (count := len(trace)):
                break
            trace = _without_overlap(trace, better, better_start)
            gave_way[source.format, better.format] += max(count - len(trace), 0)
        traces.append(trace)
        taken = max(taken, int(trace.ints("sequence").max(initial=-1)) + 1)
    return traces


def _without_repeats(
    placed: list[tuple[int, Parsed]], traces: list[Trace], gave_way: Counter[tuple[str, str]]
) -> list[Trace]:
    """A row that several partial files of one format hold is kept from the first of them."""
    kept, groups = list(traces), defaultdict(list)
    for index, (_, source) in enumerate(placed):
        if not source.whole_phone:
            groups[source.format].append(index)
    for name, group in groups.items():
        if len(group) == 1:
            continue
        counts = [len(traces[index]) for index in group]
        files = pd.Series(np.repeat(group, counts))
        prints = np.concatenate([_fingerprints(traces[index]) for index in group])
        is_first = (files == files.groupby(prints, sort=False).transform("first")).to_numpy()
        gave_way[name, name] += int(np.count_nonzero(~is_first))
        for index, rows in zip(group, np.split(is_first, np.cumsum(counts)[:-1]), strict=True):
            kept[index] = traces[index].where(rows)
    return kept


def _shifted(trace: Trace, start: int, taken: int) -> Trace:
    sequence = trace.actions["sequence"].to_numpy()
    return trace.with_columns(t_ns=trace.ints("t_ns") + start, sequence=np.where(sequence < 0, -1, sequence + taken))


def _without_overlap(trace: Trace, better: Parsed, start: int) -> Trace:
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
