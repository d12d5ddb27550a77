"""Joins the shell's states with sources that are more precise but miss some, counting nothing twice.

Android merges a change into the history's previous record if that is under a second old, so the
history alone can be that much early. Other logs say when it really was.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from tracemix.recorder.formats.dumpsys.lines import Lines
from tracemix.recorder.formats.dumpsys.power import read_power
from tracemix.recorder.formats.dumpsys.values import MS_NS
from tracemix.recorder.phone.owners import Owners
from tracemix.recorder.phone.samples import Sample, Samples
from tracemix.traces.labels import resource_classes
from tracemix.traces.table import MARK_KINDS, STATE_KINDS, Ints, Trace, concat, make_trace
from tracemix.traces.totals import union

_SLACK_NS = 1050 * MS_NS
# How long before the shell's time the same change can be in another log. Sensors and scans are to the second.
_EARLY_NS = {"sensor": _SLACK_NS, "ble_scan": _SLACK_NS, "screen": 100 * MS_NS, "foreground": 100 * MS_NS}
_ROUNDING_NS = 5 * MS_NS
_EVENT = re.compile(
    r"^ *(\d+)\.(\d{3}) .* (?:power_screen_state: \[(\d)|[aw]m_set_resumed_activity: \[\d+,([\w.]+)/)", re.M
)

# A kind, an app, and what else makes two rows the same thing: a lock's tag or a location provider.
Group = tuple[str, str, str]
# When each group's state began, and when it ended, in ns since boot.
Edges = dict[Group, tuple[list[int], list[int]]]
_SCREEN: Group = ("screen", "", "")


def _groups(trace: Trace) -> dict[Group, Ints]:
    resource = np.asarray(trace.names("resource"))[trace.codes("resource")]
    classes = np.asarray(resource_classes(trace))[trace.codes("resource")]
    what = np.where(trace.is_kind("wakelock"), resource, np.where(trace.is_kind("location"), classes, ""))
    keys = pd.DataFrame({"kind": trace.actions["kind"], "app": trace.actions["app"], "what": what})
    return dict(keys.groupby(["kind", "app", "what"], observed=True).indices)  # type: ignore[arg-type]


def edges_of(trace: Trace, zero_ns: int) -> Edges:
    states = trace.where(trace.is_kind(*STATE_KINDS, *MARK_KINDS))
    starts = states.ints("t_ns") + zero_ns
    spans = {key: union(starts[rows], (starts + states.ints("dur_ns"))[rows]) for key, rows in _groups(states).items()}
    return {key: (first.tolist(), last.tolist()) for key, (first, last) in spans.items()}


def logged_edges(samples: Samples, owners: Owners) -> Edges:
    """From the wake lock log and from the event log's screen and activity changes."""
    edges: Edges = defaultdict(lambda: ([], []))
    for before, sample in pairwise(samples["locks"]):
        for event in (event for log in read_power(Lines.of(sample.text)).logs for event in log):
            if before.ns <= (ns := sample.ms_of_stamp(event.stamp) * MS_NS) < sample.ns:
                edges["wakelock", owners.name_of_uid(event.uid), f"partial/{event.tag}"][not event.level].append(ns)
    top = ""
    for ns, screen, package in _events(samples["events"]):
        if screen:
            edges[_SCREEN][screen == "0"].append(ns)
        elif (app := owners.name(package)) != top:
            edges["foreground", top, ""][1].append(ns)
            edges["foreground", app, ""][0].append(ns)
            top = app
    return dict(edges)


def _events(samples: list[Sample]) -> Iterator[tuple[int, str, str]]:
    for before, sample in pairwise(samples):
        for seconds, ms, screen, package in _EVENT.findall(sample.text):
            if before.ns <= (ns := int(seconds + ms) * MS_NS - sample.offset_ns) < sample.ns:
                yield ns, screen, package


def sharpened(shell: Trace, zero_ns: int, edges: Edges) -> Trace:
    """The shell's states, each start and end moved to the moment that `edges` gives for it."""
    starts = shell.ints("t_ns").copy()
    ends = starts + shell.ints("dur_ns")
    for key, rows in _groups(shell).items():
        early = _EARLY_NS.get(key[0], _ROUNDING_NS)
        for side, times in enumerate((starts, ends)):
            # An app also enters and leaves the foreground with the screen.
            groups = (key, _SCREEN) if key[0] == "foreground" else (key,)
            exact = np.array(sorted(ns - zero_ns for group in groups if group in edges for ns in edges[group][side]))
            # An edge at the start or end of the recording is a cut, not a change.
            changes = rows[(times[rows] > 0) & (times[rows] < shell.meta.duration_ns)]
            if len(exact):
                late_by = (
                    exact[np.minimum(np.searchsorted(exact, times[changes] - early), len(exact) - 1)] - times[changes]
                )
                times[changes] += np.where((late_by >= -early) & (late_by <= _SLACK_NS), late_by, 0)
    starts, ends = (np.clip(times, 0, shell.meta.duration_ns) for times in (starts, ends))
    return make_trace(shell.actions.assign(t_ns=starts, dur_ns=np.maximum(ends - starts, 0)), shell.meta)


def filled_in(precise: Trace, shell: Trace) -> Trace:
    """`precise` with those of the shell's states that it did not see, such as locks that Android held for the app."""
    starts = shell.ints("t_ns")
    ends = starts + shell.ints("dur_ns")
    unseen = (
        shell.is_kind(*precise.meta.sources) & shell.actions["app"].isin(precise.actions["app"].unique()).to_numpy()
    )
    seen = edges_of(precise, 0)
    for key, rows in _groups(shell).items():
        if key in seen:
            first, last = (np.array(times) for times in seen[key])
            before = np.searchsorted(first, ends[rows] + _SLACK_NS, "right") - 1
            unseen[rows] &= (before < 0) | (last[before] < starts[rows] - _EARLY_NS.get(key[0], _ROUNDING_NS))
    return concat([precise, shell.where(unseen)], precise.meta)
