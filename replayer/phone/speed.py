"""A phone's CPU reference speed."""

import logging

from tracemix.device.phone import Phone
from tracemix.replayer.phone.app import ask
from tracemix.replayer.phone.install import ensure_installed
from tracemix.replayer.speed import kept

log = logging.getLogger("tracemix")

RUNTIME = "art/1"


def cpu_speed(phone: Phone) -> dict[str, float]:
    """The speed as a trace stores it. The app measures it the first time, and this computer keeps it."""

    def measure() -> dict[str, float]:
        ensure_installed(phone)
        log.info("Measuring the phone's CPU speed, this once.")
        return ask(phone, "speed")

    return kept(phone.folder / f"cpu-speed-{RUNTIME.replace('/', '-')}.json", measure)
