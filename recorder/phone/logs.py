"""Location requests, sensors and Bluetooth scans from repeated dumps of their services' short logs."""

from collections.abc import Iterator, Sequence

from tracemix.recorder.formats.dumpsys import location
from tracemix.recorder.formats.dumpsys.holds import NOBODY, Hold
from tracemix.recorder.formats.dumpsys.lines import Lines
from tracemix.recorder.formats.dumpsys.location import Entry, LocationDump, pair_requests, read_location
from tracemix.recorder.formats.dumpsys.sensors import read_scans, read_sensors
from tracemix.recorder.formats.dumpsys.values import MS_NS
from tracemix.recorder.phone.samples import Sample, Samples
from tracemix.recorder.phone.states import States
from tracemix.traces.table import Source

# Each dump works its printed times out anew, so one entry's time differs a little between dumps.
_JITTER_MS = 3
_HALF_SECOND_MS = 500


def logged_states(samples: Samples, start: int, end: int) -> Iterator[States]:
    for name, read in (("location", _location), ("sensors", _sensors), ("scans", _scans)):
        # Each text begins with the time zone; a dump that failed has nothing after it.
        taken = [sample for sample in samples[name] if name == "scans" or sample.text.strip().count("\n")]
        if len(taken) >= 2:
            until = min(end, taken[-1].ms)
            holds, kind, source = read(taken, until)
            yield States(holds, start, until, {kind: source})


def _location(taken: Sequence[Sample], end: int) -> tuple[list[Hold], str, Source]:
    dumps = [read_location(Lines.of(sample.text)) for sample in taken]
    if "Event Log:" in taken[0].text:
        holds = pair_requests(_new_entries(taken, dumps), dumps[0].active, 0, end)
        source = Source(location.NAME)
    else:
        holds = pair_requests(_changes(taken, dumps), dumps[0].active, 0, end)
        source = Source(location.NAME, "sampled")
    return holds, "location", source


def _new_entries(taken: Sequence[Sample], dumps: Sequence[LocationDump]) -> Iterator[tuple[int, Entry]]:
    previous: list[tuple[int, Entry]] = []
    for sample, dump in zip(taken, dumps, strict=True):
        timed = [(sample.ms_of_stamp(entry.stamp), entry) for entry in dump.log]
        newest = previous[-1][0] if previous else taken[0].ms
        borderline = [entry[1:] for ms, entry in previous if ms >= newest - 2 * _JITTER_MS]
        for ms, entry in timed:
            is_new = ms > newest + _JITTER_MS or (ms >= newest - _JITTER_MS and entry[1:] not in borderline)
            if is_new and ms >= taken[0].ms:
                yield ms, entry
        previous = timed or previous


def _changes(taken: Sequence[Sample], dumps: Sequence[LocationDump]) -> Iterator[tuple[int, Entry]]:
    """Before Android 12 there is no log: a change lies somewhere between two lists of active requests."""
    for index in range(1, len(taken)):
        ms = (taken[index - 1].middle_ns + taken[index].middle_ns) // 2 // MS_NS
        before, after = set(dumps[index - 1].active), set(dumps[index].active)
        yield from ((ms, Entry(0, "-", request)) for request in sorted(before - after))
        yield from ((ms, Entry(0, "+", request)) for request in sorted(after - before))


def _sensors(taken: Sequence[Sample], end: int) -> tuple[list[Hold], str, Source]:
    dumps = [read_sensors(sample.text) for sample in taken]
    types = {handle: name for dump in dumps for handle, name in dump.types.items()}
    holds: list[Hold] = []
    in_use: dict[tuple[int, str], Hold] = {}

    def switch_on(key: tuple[int, str], ms: int, period_ns: int) -> None:
        if key not in in_use:
            in_use[key] = Hold("sensor", key[0], f"{types.get(key[1], 'sensor')}/{key[1]}", ms, end, period_ns)
            holds.append(in_use[key])

    lists_active = any(dump.active for dump in dumps)
    periods = {(entry.uid, entry.handle): entry.period_ns for entry in dumps[0].log if entry.sign == "+"}
    for key in sorted(dumps[0].active):
        switch_on(key, 0, periods.get(key, 0))
    for index in range(1, len(taken)):
        sample, dump, earlier = taken[index], dumps[index], taken[index - 1].ms
        seen = set(dumps[index - 1].log)
        for entry in (entry for entry in dump.log if entry not in seen):
            ms = sample.ms_of_stamp(entry.time_of_day_ms, dated=False)
            ms += _HALF_SECOND_MS * (entry.time_of_day_ms % 1000 == 0)
            ms = min(max(ms, earlier), sample.end_ns // MS_NS)
            if entry.sign == "+":
                switch_on((entry.uid, entry.handle), ms, entry.period_ns)
            elif hold := in_use.pop((entry.uid, entry.handle), None):
                hold.end = ms
        # The log misses the end of an app that died, and entries that it had no room for.
        middle = (earlier + sample.ms) // 2
        for key in in_use.keys() - dump.active if lists_active else ():
            hold = in_use.pop(key)
            hold.end = max(hold.start, middle)
        for key in sorted(dump.active):
            switch_on(key, middle, 0)
    return holds, "sensor", Source("dumpsys sensorservice", "sampled")


def _scans(taken: Sequence[Sample], end: int) -> tuple[list[Hold], str, Source]:
    holds: dict[tuple[str, int], Hold] = {}
    for sample in taken:
        for scan in read_scans(sample.text):
            if scan.ongoing:
                start = sample.middle_ns // MS_NS - scan.duration_ms
            else:
                start = sample.ms_of_stamp(scan.stamp) + _HALF_SECOND_MS
            # One scan's printed start can differ by a second between dumps.
            second = start // 1000
            near = ((scan.app, second + step) for step in (0, -1, 1))
            key = next((key for key in near if key in holds), (scan.app, second))
            uid, package = (int(scan.app), "") if scan.app.isdigit() else (NOBODY, scan.app)
            hold = holds.setdefault(key, Hold("ble_scan", uid, f"{scan.mode}/scan", start, package=package))
            hold.end = max(hold.end, hold.start + scan.duration_ms)
    return list(holds.values()), "ble_scan", Source("dumpsys bluetooth_manager", "sampled")
