"""Screen, foreground, wake locks, alarms and jobs from the pieces of battery history that were sampled."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from tracemix.recorder.formats.dumpsys.batterystats import NAME, pair
from tracemix.recorder.formats.dumpsys.history import RESTATE, Item, Record
from tracemix.recorder.formats.dumpsys.history_checkin import read_checkin_history
from tracemix.recorder.formats.dumpsys.holds import Hold
from tracemix.recorder.formats.dumpsys.lines import Lines
from tracemix.recorder.formats.dumpsys.power import HeldLock, comparable_tag, read_power
from tracemix.recorder.formats.dumpsys.values import MS_NS
from tracemix.recorder.phone.raw import Setup
from tracemix.recorder.phone.samples import Sample, Samples
from tracemix.traces.table import MARK_KINDS, Source, sources_for

_KINDS = ("screen", "foreground", "wakelock", *MARK_KINDS)
_UPTIME_STEP_MS = 10
_WELL_PLACED_MS = 20
_MERGE_MS = 1000  # Android may log a change at the time of a record up to this much older


class States(NamedTuple):
    """Holds on the clock that counts from boot, known from `start` to `end`. All in milliseconds."""

    holds: list[Hold]
    start: int
    end: int
    sources: dict[str, Source]
    notes: Sequence[str] = ()


class _Piece(NamedTuple):
    """One dump, on the history's own clock, with all records from `begins` on."""

    sample: Sample
    begins: int
    records: list[Record]


def history_states(samples: Samples, setup: Setup, start: int, end: int) -> States | None:
    pieces = list(_pieces(samples["history"]))
    if not pieces:
        return None
    shift, doubt = _shift_to_boot(pieces)
    records = []
    if setup.top:
        records.append(Record(0, (Item("+", "top", setup.uids.get(setup.top, -1), setup.top),)))
    for piece, following in zip(pieces, [*pieces[1:], None], strict=True):
        records.append(Record(piece.records[0].ms + shift, command=RESTATE))
        records += [r._replace(ms=r.ms + shift) for r in piece.records if not following or r.ms < following.begins]
    overflows = [record.ms for record in records if record.command == "OVERFLOW"]
    start, end = _while_logging(records, start, min(end, pieces[-1].sample.ms, *overflows))
    if start >= end:
        return None
    pairing = pair(records, max(end, records[-1].ms))
    # The screen's own lock has no uid, and a job or alarm from before the start is not the recording's.
    holds = [
        hold
        for hold in pairing.holds
        if hold.kind == "screen"
        or (hold.kind == "wakelock" and hold.uid >= 0)
        or (hold.kind in MARK_KINDS and hold.start >= start)
    ]
    holds += _foreground(pairing.holds)
    older, exact = _older_locks(samples["locks"], setup, holds, end)
    sources = sources_for(_KINDS, Source(NAME))
    notes = []
    if not exact:
        sources["wakelock"] = Source(NAME, "sampled")
        notes.append("A wake lock from before the start ended between two samples.")
    if doubt > _WELL_PLACED_MS:
        notes.append(f"The battery history's times may be off by up to {doubt} ms against the other sources.")
    return States(holds + older, start, end, sources, notes)


def _pieces(samples: Sequence[Sample]) -> Iterator[_Piece]:
    for sample in samples:
        first_line, _, text = sample.text.partition("\n")
        history = read_checkin_history(Lines.of(text))
        if history.next_ms is None:
            continue
        begins = int(first_line.removeprefix("FROM "))
        if history.next_ms < begins:
            return  # someone reset the statistics, and their clock with them
        if history.records:
            shift = history.next_ms - 1 - history.records[-1].ms
            yield _Piece(sample, begins, [record._replace(ms=record.ms + shift) for record in history.records])


def _shift_to_boot(pieces: Sequence[_Piece]) -> tuple[int, int]:
    """What to add to the history's times, and by how much that may be wrong.

    A piece begins with the wall time, which is right unless the clock was set without Android
    noting it. Each dump also logs itself, at a time that the sampler knows within bounds.
    """
    earliest, latest = [], []
    for piece in pieces:
        if dumps := [r.ms for r in piece.records if any(item[1::2] == ("stats", "dump") for item in r.items)]:
            latest.append(piece.sample.end_ns // MS_NS + _UPTIME_STEP_MS - dumps[-1])
            earliest.append(piece.sample.ms - dumps[-1])
    first = pieces[0]
    by_wall = [r.wall_ms - first.sample.offset_ns // MS_NS - r.ms for r in first.records if r.wall_ms is not None]
    least, most = min(earliest, default=None), min(latest, default=None)
    if least is None or most is None:
        return (by_wall[-1], 0) if by_wall else (first.sample.ms - first.records[-1].ms, _MERGE_MS)
    if by_wall and least - _MERGE_MS <= by_wall[-1] <= most:
        return by_wall[-1], 0
    least = min(least, most)
    return (least + most) // 2, (most - least + 1) // 2


def _while_logging(records: Sequence[Record], start: int, end: int) -> tuple[int, int]:
    """The longest part of the recording in which the phone was not plugged in and full."""
    state = {"plug": "none", "status": ""}
    changes = [(start, True)]
    for record in records:
        state.update((item.name, item.text) for item in record.items if item.name in state)
        logging = state["plug"] == "none" or state["status"] != "full"
        if logging != changes[-1][1]:
            changes.append((min(max(record.ms, start), end), logging))
    spans = [(a, b) for (a, logging), (b, _) in pairwise([*changes, (end, False)]) if logging]
    return max(spans, key=lambda span: span[1] - span[0])


def _foreground(holds: Sequence[Hold]) -> list[Hold]:
    """Android keeps its top app while the screen is off; in a trace that is background."""
    tops = [hold for hold in holds if hold.kind == "foreground"]
    for top, following in pairwise(tops):
        top.end = min(top.end, following.start)
    return [
        replace(top, start=max(top.start, lit.start), end=min(top.end, lit.end))
        for lit in holds
        if lit.kind == "screen"
        for top in tops
        if min(top.end, lit.end) > max(top.start, lit.start)
    ]


def _older_locks(samples: Sequence[Sample], setup: Setup, known: Sequence[Hold], end: int) -> tuple[list[Hold], bool]:
    """Locks taken before full history was on, and whether each one's end is known exactly."""
    dumps = [(sample, read_power(Lines.of(sample.text))) for sample in samples]
    dumps = [(sample, dump) for sample, dump in dumps if dump.held is not None]
    if not dumps:
        return [], True
    began = dumps[0][0].ms
    logged = {(hold.uid, hold.resource) for hold in known if hold.start <= began}
    holds, exact = [], True
    for lock in (HeldLock(*fields) for fields in setup.held):
        until, last_seen = end, None
        for sample, dump in dumps:
            releases = [
                ms
                for log in dump.logs
                for event in log
                if not event.level
                and (event.uid, comparable_tag(event.tag)) == (lock.uid, comparable_tag(lock.tag))
                and (ms := sample.ms_of_stamp(event.stamp)) > (last_seen or began)
            ]
            if releases or lock[:2] not in {held[:2] for held in dump.held or ()}:
                until = releases[0] if releases else (last_seen + sample.ms) // 2 if last_seen else 0
                exact &= bool(releases) or not last_seen
                break
            last_seen = sample.ms
        resource = f"partial/{lock.tag}"
        holds += [
            Hold("wakelock", uid, resource, 0, until) for uid in lock.beneficiaries if (uid, resource) not in logged
        ]
    return holds, exact
