"""What is measured in a trace, and under which names."""

import numpy as np

from tracemix.analysis.curves import Curve, cumulative
from tracemix.traces.table import KIND_CODE, Ints, Trace

NOT_RECORDED = "not recorded"
NOT_EXERCISED = "not exercised"
NOT_MEASURABLE = "not measurable"

COLUMNS_USED = ("t_ns", "dur_ns", "kind", "amount")
CURVE_KINDS = ("net_recv", "net_send", "file_read", "file_write", "cpu")
TITLES = {
    "cpu": "CPU time",
    "file_open": "Files opened",
    "file_read": "Bytes read",
    "file_write": "Bytes written",
    "file_sync": "File syncs",
    "file_close": "Files closed",
    "file_delete": "Files deleted",
    "net_connect": "Connections opened",
    "net_send": "Bytes sent",
    "net_recv": "Bytes received",
    "net_close": "Connections closed",
    "wakelock": "Wake lock",
    "location": "Location",
    "screen": "Screen",
    "foreground": "Foreground",
    "frames": "Frames",
    "sensor": "Sensors",
    "ble_scan": "Bluetooth scan",
    "nfc": "NFC",
    "alarm": "Alarms",
    "job": "Jobs",
}
ANCHOR_REASONS = {
    "start": "time zero",
    "foreground": "app came to the foreground",
    "screen": "screen came on",
    "alarm": "alarm fired",
    "job": "job started",
    "location": "location fix",
    "periodic": "periodic work",
    "push": "data arrived unasked",
    "idle": "activity after idling",
}


def rows_of(trace: Trace, *kinds: str) -> Ints:
    return np.flatnonzero(trace.codes("kind") == KIND_CODE[kinds[0]] if len(kinds) == 1 else trace.is_kind(*kinds))


def spans(trace: Trace, rows: Ints) -> tuple[Ints, Ints]:
    starts = trace.ints("t_ns")[rows]
    return starts, starts + trace.ints("dur_ns")[rows]


def curve_of(trace: Trace, kind: str) -> Curve:
    rows = rows_of(trace, kind)
    chosen = slice(None) if len(rows) == len(trace) else rows
    return cumulative(*(trace.ints(column)[chosen] for column in ("t_ns", "dur_ns", "amount")))


def sample_interval_ns(trace: Trace, *kinds: str) -> int:
    """The longest sample among these kinds; 0 where all are exact."""
    sources = trace.meta.sources
    sampled = [kind for kind in kinds if kind in sources and sources[kind].quality == "sampled"]
    if not sampled:
        return 0
    return int(trace.ints("dur_ns")[rows_of(trace, *sampled)].max(initial=0))
