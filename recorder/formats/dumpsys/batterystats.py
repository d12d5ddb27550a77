"""A battery history as a trace: screen, foreground, wake locks, GPS, sensors, scans, jobs, alarms."""

from bisect import bisect_right
from itertools import accumulate, pairwise

from tracemix.errors import UserError
from tracemix.recorder.formats.base import Clock, Parsed
from tracemix.recorder.formats.dumpsys.history import WORK_FOR_OTHERS, History, Record
from tracemix.recorder.formats.dumpsys.history_checkin import read_checkin_history
from tracemix.recorder.formats.dumpsys.history_holds import Pairing
from tracemix.recorder.formats.dumpsys.history_text import read_text_history
from tracemix.recorder.formats.dumpsys.holds import NOBODY, Hold, trace_of_holds
from tracemix.recorder.formats.dumpsys.lines import Lines
from tracemix.recorder.formats.dumpsys.values import (
    MS_NS,
    PACKAGE,
    UIDS_PER_USER,
    in_2000_ns,
    uids_by_package,
)
from tracemix.traces.table import MAX_TIME_NS, Meta, Source, sources_for

NAME = "batterystats"
_ALWAYS = ("screen", "foreground", "wakelock", "location", "sensor", "job")
_FULL_HISTORY_ITEMS = {"wake_lock_in", "alarm", "proc"}
_SYSTEM_UID = 1000
_SILENCE_MS = 60_000


def parse_batterystats(lines: Lines, *, checkin: bool) -> Parsed:
    history = read_checkin_history(lines) if checkin else read_text_history(lines)
    if not history.records:
        raise UserError(
            "the battery statistics hold no history",
            "Save them with `adb shell dumpsys batterystats -c`; `--checkin` and `--charged` leave it out",
        )
    records = history.records
    start, end = records[0].ms, max(record.ms for record in records)
    if (end - start) * MS_NS > MAX_TIME_NS:
        raise UserError("the battery history spans more than a year", "Check that the file is not damaged")
    pairing = pair(records, end)
    each_lock = [hold for hold in pairing.holds if hold.kind == "wakelock"]
    first_holders = _uncovered(pairing.any_lock, each_lock)
    holds = pairing.holds + first_holders
    is_full = bool(pairing.names & _FULL_HISTORY_ITEMS)

    sources = sources_for(_ALWAYS, Source(NAME))
    notes = history.notes + _gaps(records)
    if is_full:
        sources["alarm"] = Source(NAME)
    if "ble_scan" in pairing.names:
        sources["ble_scan"] = Source(NAME)
    if not is_full or any(hold.uid != NOBODY for hold in first_holders):
        sources["wakelock"] = Source(NAME, "sampled")
        notes.append(
            "Without full history, overlapping wake locks are one row under their first holder: "
            "the phone's total is exact, an app's is not."
        )
    if any(record.command == "OVERFLOW" for record in records):
        sources = sources_for(sources, Source(NAME, "sampled"))

    uids = _name_apps(history, holds)
    trace = trace_of_holds(holds, start, end, Meta(sources=sources, notes=notes))
    figures = _on_battery(records, end, holds)
    rank = 65 if is_full else 45
    return lines.parsed(NAME, trace, clock=_clock(history), uids=uids, figures=figures, rank=rank)


def pair(records: list[Record], end: int) -> Pairing:
    pairing = Pairing()
    for record in records:
        pairing.feed(record)
    pairing.finish(end)
    return pairing


def _uncovered(any_lock: list[Hold], each_lock: list[Hold]) -> list[Hold]:
    """The times with a lock held that the full history, where it was on, says nothing about."""
    ordered = sorted(each_lock, key=lambda hold: hold.start)
    starts = [hold.start for hold in ordered]
    latest_end = list(accumulate((hold.end for hold in ordered), max))

    def is_covered(hold: Hold) -> bool:
        before = bisect_right(starts, hold.end)
        return before > 0 and latest_end[before - 1] >= hold.start

    return [hold for hold in any_lock if not is_covered(hold)]


def _gaps(records: list[Record]) -> list[str]:
    commands = [record.command for record in records]
    notes = []
    if "OVERFLOW" in commands:
        seconds = (records[commands.index("OVERFLOW")].ms - records[0].ms) / 1000
        notes.append(f"The history overflowed at {seconds:.0f} s; after that Android logged only some changes.")
    if restarts := commands[1:].count("START"):
        notes.append(f"The phone restarted {restarts} time(s); the time that it was off is left out.")
    state = {"plug": "none", "status": ""}
    for record, following in pairwise(records):
        state.update((item.name, item.text) for item in record.items if item.name in state)
        if state["status"] == "full" and state["plug"] != "none" and following.ms - record.ms > _SILENCE_MS:
            notes.append("Android logs nothing while the phone is plugged in and full, as it was here.")
            break
    return notes


def _name_apps(history: History, holds: list[Hold]) -> dict[str, int]:
    """Packages come from the summary, else from the names of top apps, jobs and processes."""
    history.add_package(_SYSTEM_UID, "android")
    for hold in holds:
        if hold.uid < 0 or not PACKAGE.fullmatch(hold.package):
            hold.package = ""
        history.add_package(hold.uid, hold.package)
    taken = set(WORK_FOR_OTHERS).union(*history.packages.values())
    hints = {item for record in history.records for item in record.items if item.name in ("job", "fg", "proc")}
    for item in sorted(hints, key=lambda item: (item.name != "job", len(item.text), item.text, item.uid)):
        name = item.text.partition("/")[0].partition(":")[0]
        # A sync job's name starts with an authority, and a job may be another package's, run for this uid.
        is_sync = item.name == "job" and (":" in item.text or "@" in item.text)
        if not is_sync and name not in taken and item.uid % UIDS_PER_USER not in history.packages:
            history.add_package(item.uid, name)
            taken.add(name)
    uids = uids_by_package(history.packages, (hold.uid for hold in holds if hold.uid >= 0))
    for hold in holds:
        packages = history.packages.get(hold.uid % UIDS_PER_USER, set())
        # An app that was installed again has had two uids, of which `uids` holds one.
        if len(packages) == 1 and uids[min(packages)] % UIDS_PER_USER != hold.uid % UIDS_PER_USER:
            hold.package = min(packages)
        if hold.package and uids.get(hold.package, 0) // UIDS_PER_USER != hold.uid // UIDS_PER_USER:
            hold.package += f"@{hold.uid // UIDS_PER_USER}"
    return uids


def _on_battery(records: list[Record], end: int, holds: list[Hold]) -> dict[str, int | float]:
    """Totals to compare with the file's own summary, which counts only time on battery."""
    plugs = [(record.ms, item.text) for record in records for item in record.items if item.name == "plug"]
    times, unplugged, so_far = [ms for ms, _ in plugs], [text == "none" for _, text in plugs], [0]
    for (ms, text), until in zip(plugs, [*times[1:], end], strict=False):
        so_far.append(so_far[-1] + (until - ms) * (text == "none"))

    def battery_ms(ms: int) -> int:
        index = bisect_right(times, ms) - 1
        return so_far[index] + (ms - times[index]) * unplugged[index] if index >= 0 else 0

    return {
        f"{name}_on_battery_s": sum(battery_ms(h.end) - battery_ms(h.start) for h in holds if h.kind == kind) / 1000
        for name, kind in (("screen", "screen"), ("gps", "location"))
    }


def _clock(history: History) -> Clock:
    """Counted back from the last setting of the wall clock, since earlier ones may be wrong."""
    first = history.records[0]
    for record in reversed(history.records):
        if record.wall_ms is not None:
            wall_ns = (record.wall_ms - record.ms + first.ms) * MS_NS
            if history.is_checkin:
                return Clock(utc_ns=wall_ns)
            if history.first_stamp_ms is None:
                return Clock(local_ns=wall_ns)
    if history.first_stamp_ms is None:
        return Clock()
    return Clock(local_ns=in_2000_ns(history.first_stamp_ms), lacks="year")
