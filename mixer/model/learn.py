"""Cuts recordings of one app into episodes, and sorts those into states."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tracemix.mixer.arrays import Columns, firsts, largest, stack
from tracemix.mixer.blend import blend
from tracemix.mixer.intervals import foreground_stays, intervals
from tracemix.mixer.model.format import Episodes, as_model
from tracemix.traces.events import Rules, with_sequences
from tracemix.traces.events.rows import covered, shifted
from tracemix.traces.file import trace_hash
from tracemix.traces.labels import anonymise
from tracemix.traces.table import ANCHORS, BYTE_KINDS, FILE_KINDS, NET_KINDS, STATE_KINDS, Ints, Mask, Trace, concat
from tracemix.traces.units import MILLISECOND, SECOND, counted

BUSY_EPISODE_NS = 2 * SECOND
STANDING_NS = 30 * SECOND
_BY_THE_CLOCK = [ANCHORS.index(why) for why in ("periodic", "location", "alarm")]


def learn_model(recordings: list[Trace]) -> Trace:
    hashes = [trace_hash(trace) for trace in recordings]
    traces, meta = blend({f"recording {number}": trace for number, trace in enumerate(recordings, 1)})
    parts, tables, elapsed, sequences = [], [], 0, 0
    for number, trace in enumerate(traces.values()):
        trace = _past_its_last_row(with_sequences(trace))
        stays = foreground_stays(trace)
        trace = _without_standing_handles(trace.where(~trace.is_kind("screen", "foreground")))
        table = _episodes(trace, stays)
        tables.append(table | {"start_ns": table["start_ns"] + elapsed})
        sequence, distinct = pd.factorize(trace.ints("sequence"))
        parts.append(
            _own_connections(trace, number).with_columns(
                t_ns=trace.ints("t_ns") + elapsed, sequence=(sequence + sequences).astype(np.int32)
            )
        )
        elapsed, sequences = elapsed + trace.meta.duration_ns, sequences + len(distinct)
    table = stack(tables)
    table["state"] = pd.factorize(table["state"])[0]
    meta = replace(meta, duration_ns=elapsed, origin=f"An app model learnt from {counted(len(traces), 'trace')}")
    return as_model(anonymise(concat(parts, meta)), Episodes(**table), hashes)


def _past_its_last_row(trace: Trace) -> Trace:
    """One nanosecond longer, so that a row at the very end does not count as the next recording's first."""
    end, dur = trace.meta.duration_ns, trace.ints("dur_ns")
    still_on = trace.is_kind(*STATE_KINDS) & (trace.ints("t_ns") + dur == end)
    return trace.with_columns(dur_ns=dur + still_on).with_meta(duration_ns=end + 1)


def _own_connections(trace: Trace, number: int) -> Trace:
    names = trace.names("resource")
    connection = names.str.fullmatch(r"(?s)(tcp|udp)/(?!sampled$).+")
    renamed = trace.actions["resource"].cat.rename_categories(list(names.where(~connection, names + f" of {number}")))
    return trace.with_columns(resource=renamed)


def _lifetimes(trace: Trace) -> tuple[Ints, Ints, Ints]:
    """The rows on files and connections, and for each the start and end of the time that its handle was open."""
    rows = np.flatnonzero(trace.is_kind(*FILE_KINDS, *NET_KINDS) & ~trace.is_sampled())
    resource = trace.codes("resource")[rows]
    opening = pd.Series(trace.is_kind("file_open", "net_connect")[rows]).groupby(resource).cumsum().to_numpy()
    handle, distinct = pd.factorize(resource.astype(np.int64) * (len(rows) + 1) + opening)
    t = trace.ints("t_ns")[rows]
    return rows, t[firsts(handle, len(distinct))][handle], largest(handle, t, len(distinct))[handle]


def _without_standing_handles(trace: Trace) -> Trace:
    """What stays open for most of a recording is open throughout a new trace, and not again for each episode."""
    rows, start, end = _lifetimes(trace)
    standing = np.zeros(len(trace), bool)
    standing[rows] = end - start > min(STANDING_NS, trace.meta.duration_ns // 2)
    dropped = standing & trace.is_kind("file_open", "file_close", "net_connect", "net_close")
    anchor = trace.actions.groupby("sequence")["anchor"].transform("first")
    kept = trace.with_columns(anchor=anchor).where(~dropped)
    return kept.with_columns(anchor=kept.actions["anchor"].where(~kept.actions["sequence"].duplicated(), ""))


def _episodes(trace: Trace, stays: tuple[Ints, Ints]) -> Columns:
    t, amount, anchor = trace.ints("t_ns"), trace.ints("amount"), trace.codes("anchor")
    cpu = trace.is_kind("cpu")
    real = ~cpu | (amount >= Rules().housekeeping_ns) | (anchor > 0)
    start = _cuts(trace, real, stays)
    end = np.r_[start[1:], trace.meta.duration_ns]
    episode = np.searchsorted(start, t, side="right") - 1

    reason = np.zeros(len(start), np.int64)
    opening = (anchor > 0) & (t == start[episode])
    reason[episode[opening]] = anchor[opening]
    busy_until = largest(episode[real], (t + trace.ints("dur_ns"))[real], len(start))
    held = covered(*intervals(trace, trace.is_kind(*STATE_KINDS)), end - 1)
    fixed = held | np.isin(shifted(reason, 0, -1), _BY_THE_CLOCK)
    in_front = covered(*stays, start)

    def magnitude(which: Mask, unit: int) -> Ints:
        total = np.bincount(episode[which], amount[which], len(start))
        return (np.log2(1 + total / unit) // 3).astype(np.int64)

    size = magnitude(trace.is_kind(*BYTE_KINDS), 100) * 32 + magnitude(cpu, MILLISECOND)
    return {
        "start_ns": start,
        "length_ns": end - start,
        "free_pause_ns": np.where(fixed, 0, (end - np.maximum(busy_until, start) - 1).clip(0)),
        "state": (size * len(ANCHORS) + reason) * 2 + in_front,
        "in_front": in_front,
        "opens_recording": start == 0,
    }


def _cuts(trace: Trace, real: Mask, stays: tuple[Ints, Ints]) -> Ints:
    """At anchors, and in long work after its longest pauses; but not while a short connection is open."""
    t = trace.ints("t_ns")
    anchors = np.r_[0, t[trace.codes("anchor") > 0]]
    work = t[real]
    pause = work - shifted(np.maximum.accumulate((t + trace.ints("dur_ns"))[real]), 0)
    late = work - anchors[np.searchsorted(anchors, work, side="right") - 1] >= BUSY_EPISODE_NS
    able = late & (pause >= 0) & ~(trace.is_kind("net_recv") & ~trace.is_sampled())[real]
    longest = pd.Series(pause[able]).groupby(work[able] // BUSY_EPISODE_NS).idxmax().to_numpy(np.int64)
    cuts = np.r_[anchors, work[able][longest]]

    rows, start, end = _lifetimes(trace)
    connects = trace.is_kind("net_connect")[rows]
    cuts = cuts[~covered(start[connects] + 1, end[connects] + 1, cuts)]
    cuts = np.unique(np.r_[0, cuts[cuts > t[0]], stays[0], stays[1]])
    return cuts[cuts < trace.meta.duration_ns]
