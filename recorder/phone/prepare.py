"""Makes the battery history hold what a recording needs, without ever resetting it."""

import re

from tracemix.device.phone import Phone
from tracemix.device.shell import Command
from tracemix.device.state import parse_battery
from tracemix.errors import RunError
from tracemix.recorder.formats.dumpsys.history import History
from tracemix.recorder.formats.dumpsys.history_checkin import read_checkin_history
from tracemix.recorder.formats.dumpsys.lines import Lines
from tracemix.recorder.formats.dumpsys.power import read_power
from tracemix.recorder.phone.raw import Setup
from tracemix.recorder.phone.sampler import Probe

_NEARLY_FULL_PERCENT = 90
_RESUMED = re.compile(r"ResumedActivity[:=] ?ActivityRecord\{\w+ u\d+ ([\w.]+)/")


def switch_history_on(phone: Phone, setup: Setup, *, may_fake_unplug: bool) -> tuple[int, list[Command]]:
    """Returns the history's own time from which to read, and the commands that undo the changes."""
    undo: list[Command] = []

    def change(what: str, do: Command, back: Command) -> None:
        phone.changes.apply(what, do, back, until_reboot=True)
        undo.insert(0, back)

    def enable(option: str) -> None:
        do, back = (["dumpsys", "batterystats", verb, option] for verb in ("--enable", "--disable"))
        change(f"batterystats' {option}", do, back)

    # This comes first, since Android resets its statistics when a nearly full phone is unplugged.
    enable("no-auto-reset")
    battery = parse_battery(phone.shell(["dumpsys", "battery"]))
    will_stop = battery.plugged and (battery.percent or 0) >= _NEARLY_FULL_PERCENT
    if will_stop and may_fake_unplug and not setup.unplugged and not battery.frozen:
        change("the battery's state", ["dumpsys", "battery", "unplug"], ["dumpsys", "battery", "reset"])
        setup.notes.append(
            "Android was told that it is unplugged, since it keeps no history while plugged in and full."
        )
    dump = phone.shell(["dumpsys", "-t", 120, "batterystats", "-c", "--history-start", 0], timeout_s=130)
    history = read_checkin_history(Lines.of(dump))
    if history.next_ms is None:
        raise RunError("the phone did not print its battery history", "Restart the phone and try again")
    if not _still_open(history, "proc"):
        enable("full-history")
    resumed = _RESUMED.search(phone.script("dumpsys activity activities | grep ResumedActivity").out)
    setup.top = resumed[1] if resumed else next(reversed(_still_open(history, "top")), "")
    return max(history.next_ms - 1, 0), undo


def _still_open(history: History, name: str) -> dict[str, None]:
    """Processes are logged only while full history is on, and switching it off ends them all."""
    tags: dict[str, None] = {}
    for record in history.records:
        if record.command == "START":
            tags.clear()
        for item in record.items:
            if item.name == name:
                tags.pop(item.text, None)
                if item.sign != "-":
                    tags[item.text] = None
    return tags


def watch_locks(phone: Phone, setup: Setup) -> list[Probe]:
    """Follow locks taken before the history was switched on, and the exact times of the apps' own."""
    held = read_power(Lines.of(phone.run(["dumpsys", "power"]).out)).held or []
    held = [lock for lock in held if lock.level == "partial" and any(map(setup.wants, lock.beneficiaries))]
    setup.held = [list(lock) for lock in held]
    has_log = phone.api >= 30
    if not held and not (has_log and setup.packages):
        return []
    owners = "|".join(sorted({str(uid) for uid in (*setup.app_uids, *(lock.uid for lock in held))}))
    changes = "ACQ|REL" if setup.packages else "REL"
    text = f"date +%z; dumpsys power | grep -E 'Wake Locks: |_WAKE_LOCK | - ({owners}) .*- ({changes}) '"
    return [Probe("locks", text, (10 if has_log else 1) * (6 if setup.unplugged else 1))]
