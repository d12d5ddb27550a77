"""Starting a run on a phone, at once or as soon as the phone is on its own."""

import logging
import tempfile
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tracemix.device import control, state
from tracemix.device.link import PhoneLost
from tracemix.device.shell import quote
from tracemix.replayer.phone import grants
from tracemix.replayer.phone.run import EARLY_LINK, PhoneRun
from tracemix.replayer.plan_file import write_plan
from tracemix.traces.units import format_duration

log = logging.getLogger("tracemix")

# Pulling the cable wakes the phone and its screen; the run begins once that has died down.
SETTLE_S = 10
# From the end of that rest to time zero, and from the planned end until the app has written its results.
MARGIN_S = 10


def start(run: PhoneRun, entries: Mapping[str, Any], network: str | None, *, unplugged: bool) -> None:
    """Send the plan and start the app."""
    phone, remote = run.phone, _plan_path(run)
    with tempfile.TemporaryDirectory() as folder:
        write_plan(entries, Path(folder, "plan"))
        phone.push(Path(folder, "plan"), phone.changes.temporary(remote))
    extras: dict[str, str | int | None] = {"plan": remote, "network": network}
    if unplugged:
        extras |= {"wait": "link" if control.is_wireless(phone) else "cable", "settle_s": SETTLE_S}
        phone.shell(["touch", phone.changes.temporary(f"{remote}.link")])
    control.keep_screen_state(phone)
    grants.make_admin(phone)
    run.on_phone.start("replay", extras)


def let_go(run: PhoneRun, stopping: threading.Event) -> bool:
    """Have the cable pulled and adb over Wi-Fi ended. False if the run begins or ends with the link still up."""
    phone = run.phone

    def has_left(app_state: str) -> bool:
        return stopping.is_set() or run.on_phone.status().state != app_state

    try:
        control.wait_for(lambda: has_left("preparing"), None)
        if state.battery(phone).plugged and not has_left("waiting"):
            log.info("Unplug the phone's cable now.")
        if control.is_wireless(phone):
            control.wait_for(lambda: has_left("waiting") or not state.battery(phone).plugged, None)
            if has_left("waiting"):
                return False
            # An app cannot see adb, so this shell tells it: its input ends when the link does.
            with phone.hold(f"trap '' HUP; echo; read line; {quote(['rm', f'{_plan_path(run)}.link'])}") as shell:
                shell.recv(1)
                control.drop_link(phone)
        else:
            control.drop_link(phone)
            control.wait_for(lambda: has_left("waiting"), None)
            if run.on_phone.status().state == "running":
                run.note(EARLY_LINK)
            return False
    except PhoneLost:
        if control.is_wireless(phone):
            raise
    _announce(run)
    return True


def _announce(run: PhoneRun) -> None:
    lasts_s = SETTLE_S + run.job.details["duration_s"] + run.job.details["pulses_s"] + MARGIN_S
    run.ends_at = time.monotonic() + lasts_s
    log.info(
        "The run starts in %d s. %s in %s, at %s. Ctrl-C leaves it running, for `tracemix collect`.",
        SETTLE_S,
        "adb connects again" if control.is_wireless(run.phone) else "Plug the phone in again",
        format_duration(lasts_s * 1e9),
        time.strftime("%H:%M:%S", time.localtime(time.time() + lasts_s)),
    )


def _plan_path(run: PhoneRun) -> str:
    return f"/data/local/tmp/tracemix-{run.on_phone.id}.plan"
