"""A phone's CPU reference speed."""

import logging

from tracemix.device.control import keep_screen_state
from tracemix.device.phone import Phone, open_phone
from tracemix.replayer.phone.app import ask
from tracemix.replayer.phone.grants import allow_screen
from tracemix.replayer.phone.install import ensure_installed
from tracemix.replayer.speed import kept

log = logging.getLogger("tracemix")

RUNTIME = "art/1"


def cpu_speed(phone: Phone) -> dict[str, float]:
    """The speed as a trace stores it. The app measures it the first time, and this computer keeps it."""

    def measure() -> dict[str, float]:
        ensure_installed(phone)
        log.info("Measuring the phone's CPU speed, this once.")
        # Many phones keep their fastest core for the app in front.
        with open_phone(phone.serial):
            keep_screen_state(phone)
            allow_screen(phone)
            answer = ask(phone, "speed")
        if not answer["in_front"]:
            log.warning("The app could not come to the front, so the speed may not be that of the fastest core.")
        return {RUNTIME: answer[RUNTIME]}

    return kept(phone.folder / f"cpu-speed-{RUNTIME.replace('/', '-')}.json", measure)
