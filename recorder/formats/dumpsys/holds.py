"""Something held from one time to another, and a trace made of such holds."""

from collections.abc import Iterable
from dataclasses import dataclass

from tracemix.recorder.formats.base import uid_app
from tracemix.recorder.formats.dumpsys.values import MS_NS
from tracemix.traces.table import Meta, Trace, make_trace

NOBODY = -1


@dataclass(slots=True)
class Hold:
    """Times are milliseconds on the log's own clock. `package` is given where the log names one."""

    kind: str
    uid: int
    resource: str
    start: int
    end: int = 0
    amount: int = 0
    package: str = ""

    @property
    def app(self) -> str:
        return self.package or ("" if self.uid < 0 else uid_app(self.uid))


def trace_of_holds(holds: Iterable[Hold], start: int, end: int, meta: Meta) -> Trace:
    """The part of `holds` between `start`, which becomes time zero, and `end`."""
    inside = [hold for hold in holds if hold.start <= end and hold.end >= start]
    starts = [max(hold.start, start) for hold in inside]
    ends = [min(hold.end, end) for hold in inside]
    columns = {
        "t_ns": [(first - start) * MS_NS for first in starts],
        "dur_ns": [max(last - first, 0) * MS_NS for first, last in zip(starts, ends, strict=True)],
        "app": [hold.app for hold in inside],
        "kind": [hold.kind for hold in inside],
        "resource": [hold.resource for hold in inside],
        "amount": [hold.amount for hold in inside],
    }
    return make_trace(columns, meta).with_meta(duration_ns=(end - start) * MS_NS)
