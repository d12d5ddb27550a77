"""A phone's CPU reference speed."""

import logging
from typing import Any

from tracemix.device.control import keep_screen_state
from tracemix.device.phone import Phone, open_phone
from tracemix.replayer.phone.app import ask
from tracemix.replayer.phone.grants import allow_screen
from tracemix.replayer.phone.install import ensure_installed
from tracemix.replayer.speed import kept

log = logging.getLogger("tracemix")

RUNTIME = "art/1"


def cpu_speed(phone: Phone) -> dict[str, float]:
    """The speed as a trace stores it. The app measures it once in front, and this computer keeps it."""
    path = phone.folder / f"cpu-speed-{RUNTIME.replace('/', '-')}.json"
    answer = {} if path.exists() else _measure(phone)
    if answer and not answer["in_front"]:
        log.warning("The app could not come to the front, so the speed may not be that of the fastest core.")
        # Kept apart, so that runs still agree with each other until the app has been in front.
        path = path.with_stem(f"{path.stem}-behind")
    return kept(path, lambda: {RUNTIME: answer[RUNTIME]})


def _measure(phone: Phone) -> dict[str, Any]:
    ensure_installed(phone)
    log.info("Measuring the phone's CPU speed.")
    # Many phones keep their fastest core for the app in front.
    with open_phone(phone.serial):
        keep_screen_state(phone)
        allow_screen(phone)
        return ask(phone, "speed")
