"""The battery history as a list of records, whichever way it was printed."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from tracemix.recorder.formats.dumpsys.values import PACKAGE, UIDS_PER_USER

# The items that traces use: their names in the text form, by their names in the check-in form.
ITEM_NAMES = {
    "S": "screen",
    "Sb": "brightness",
    "w": "wake_lock",
    "r": "running",
    "g": "gps",
    "s": "sensor",
    "bles": "ble_scan",
    "Bs": "status",
    "Bp": "plug",
    "Etp": "top",
    "Efg": "fg",
    "Epr": "proc",
    "Ewl": "wake_lock_in",
    "Elw": "longwake",
    "Ejb": "job",
    "Eal": "alarm",
    "Est": "stats",
    "Esc": "state",
    "Eec": "est_capacity",
}
# Their alarms, jobs and processes are logged under the uid of the app that they serve.
WORK_FOR_OTHERS = frozenset(
    {
        "android",
        "com.android.providers.downloads",
        "com.android.chrome",
        "com.android.webview",
        "com.google.android.webview",
    }
)
# Not Android's: the next record lists every flag that is on, as the first of a partial dump does.
RESTATE = "RESTATE"


class Item(NamedTuple):
    """`+job=u0a7:"tag"` has a sign, a name, a uid and text; `plug=usb` has a name and text."""

    sign: str
    name: str
    uid: int = -1
    text: str = ""


class Record(NamedTuple):
    """One line. `command` is "", START, SHUTDOWN, OVERFLOW, RESET or TIME; the last two have `wall_ms`."""

    ms: int
    items: tuple[Item, ...] = ()
    command: str = ""
    wall_ms: int | None = None


@dataclass
class History:
    """`wall_ms` is UTC in the check-in form, and local time to the second in the text form."""

    records: list[Record] = field(default_factory=list)
    is_checkin: bool = False
    packages: defaultdict[int, set[str]] = field(default_factory=lambda: defaultdict(set))
    next_ms: int | None = None
    first_stamp_ms: int | None = None  # where lines carry dates instead of offsets
    notes: list[str] = field(default_factory=list)

    def add_package(self, uid: int, name: str) -> None:
        if uid >= 0 and PACKAGE.fullmatch(name):
            self.packages[uid % UIDS_PER_USER].add(name)
