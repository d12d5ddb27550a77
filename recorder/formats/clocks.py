"""Places the sources of one recording on one clock."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import product

from tracemix.errors import UserError
from tracemix.recorder.formats.base import Parsed

MINUTE_NS = 60 * 10**9
DAY_NS = 24 * 60 * MINUTE_NS
MAX_GAP_NS = 60 * MINUTE_NS
_SAME_START_NS = 10 * 10**9
_ZONES = range(-12 * 60 * MINUTE_NS, 14 * 60 * MINUTE_NS + 1, 15 * MINUTE_NS)


def starts_of(sources: Sequence[Parsed], utc_offset_ns: int | None = None) -> tuple[list[int], list[str]]:
    """Each source's time zero, counted from the earliest, and notes on what had to be assumed."""
    clocks = [source.clock for source in sources]
    if utc_offset_ns is None:
        both = (
            c.local_ns - c.utc_ns for c in clocks if c.local_ns is not None and c.utc_ns is not None and not c.lacks
        )
        utc_offset_ns = next(both, None)
    waiting = [i for i, c in enumerate(clocks) if (c.boot_ns, c.utc_ns, c.local_ns) != (None, None, None)]
    placed = {waiting.pop(0): 0} if waiting else {}
    notes = []
    while waiting:
        pairs = ((new, old) for new in waiting for old in placed)
        gaps = ((new, old, _distance(sources[new], sources[old], utc_offset_ns)) for new, old in pairs)
        new, old, gap = next((found for found in gaps if found[2] is not None), (0, 0, None))
        if gap is None:
            utc_offset_ns = _only_zone([(sources[new], sources[old]) for new in waiting for old in placed])
            notes.append(f"The phone's time zone was worked out from the files: UTC{_zone_name(utc_offset_ns)}.")
            continue
        placed[new] = placed[old] + gap
        waiting.remove(new)
    # One form of a log prints its start to the second, in local time, and the other to the millisecond.
    in_utc = [index for index in placed if clocks[index].utc_ns is not None]
    for coarse, fine in product([index for index in placed if clocks[index].utc_ns is None], in_utc):
        if sources[coarse].format == sources[fine].format and abs(placed[coarse] - placed[fine]) < 10**9:
            placed[coarse] = placed[fine]
    _check_together(sources, placed)
    first = min(placed.values(), default=0)
    loose = sorted({source.format for index, source in enumerate(sources) if index not in placed})
    if loose and len(sources) > 1:
        notes.append(f"{' and '.join(loose)} has no clock, so its time zero is taken as the start of the trace.")
    return [placed.get(index, first) - first for index in range(len(sources))], notes


def _distance(new: Parsed, old: Parsed, utc_offset_ns: int | None) -> int | None:
    """How much later `new` begins than `old`, if they share a clock."""
    a, b = new.clock, old.clock
    by_utc = a.utc_ns - b.utc_ns if a.utc_ns is not None and b.utc_ns is not None else None
    if a.boot_ns is not None and b.boot_ns is not None:
        # Across a restart only the wall clock runs on.
        restarted = by_utc is not None and abs(by_utc - (a.boot_ns - b.boot_ns)) > DAY_NS
        return by_utc if restarted else a.boot_ns - b.boot_ns
    if by_utc is not None:
        return by_utc
    new_ns, old_ns = _local(new, utc_offset_ns), _local(old, utc_offset_ns)
    if new_ns is None or old_ns is None:
        return None
    to_middle = (old.trace.meta.duration_ns - new.trace.meta.duration_ns) // 2
    if "date" in (a.lacks, b.lacks):
        return (new_ns - old_ns - to_middle + DAY_NS // 2) % DAY_NS - DAY_NS // 2 + to_middle
    if a.lacks:
        new_ns = _in_nearest_year(new_ns, old_ns + to_middle)
    elif b.lacks:
        old_ns = _in_nearest_year(old_ns, new_ns - to_middle)
    return new_ns - old_ns


def _local(source: Parsed, utc_offset_ns: int | None) -> int | None:
    clock = source.clock
    if clock.local_ns is None and clock.utc_ns is not None and utc_offset_ns is not None:
        return clock.utc_ns + utc_offset_ns
    return clock.local_ns


def _in_nearest_year(time_ns: int, near_ns: int) -> int:
    epoch = datetime(1970, 1, 1, tzinfo=UTC)
    day, near = (epoch + timedelta(days=ns // DAY_NS) for ns in (time_ns, near_ns))
    dates = (datetime(near.year + step, day.month, 1, tzinfo=UTC) + timedelta(day.day - 1) for step in (-1, 0, 1))
    return time_ns + (min(dates, key=lambda date: abs(date - near)) - day).days * DAY_NS


def _only_zone(pairs: list[tuple[Parsed, Parsed]]) -> int:
    """The one time zone in which two of the sources overlap, or in which two forms of one log begin together."""
    pairs, (new, old) = [pair for pair in pairs if _distance(*pair, 0) is not None], pairs[0]
    if not pairs:
        raise UserError(f"The {new.format} and the {old.format} files share no clock", "Import them one at a time.")
    for new, old in pairs:
        gaps = {_distance(new, old, zone) or 0: zone for zone in sorted(_ZONES, key=abs, reverse=True)}
        early, late = -new.trace.meta.duration_ns - MINUTE_NS, old.trace.meta.duration_ns + MINUTE_NS
        together = [zone for gap, zone in gaps.items() if new.format == old.format and abs(gap) < _SAME_START_NS]
        if len(zones := together or [zone for gap, zone in gaps.items() if early <= gap <= late]) == 1:
            return zones[0]
    raise UserError(
        f"Of the {old.format} and the {new.format} files, one is in UTC and one in the phone's time zone",
        "If they are of one recording, pass that zone, as in --utc-offset=+02:00.",
    )


def _zone_name(offset_ns: int) -> str:
    hours, minutes = divmod(abs(offset_ns) // MINUTE_NS, 60)
    return f"{'-' if offset_ns < 0 else '+'}{hours:02}:{minutes:02}"


def _check_together(sources: Sequence[Parsed], placed: dict[int, int]) -> None:
    reach = None
    for index, start in sorted(placed.items(), key=lambda item: item[1]):
        if reach is not None and start - reach > MAX_GAP_NS:
            raise UserError(
                f"The {sources[index].format} file begins {(start - reach) / MAX_GAP_NS:,.1f} hours after the others "
                "end, so they are not of one recording",
                "Import them one at a time; tracemix mix combines traces.",
            )
        end = start + sources[index].trace.meta.duration_ns
        reach = end if reach is None else max(reach, end)
