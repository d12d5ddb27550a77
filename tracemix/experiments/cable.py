"""Stands in for the hand that pulls a phone's cable for each run, and finds a phone that was away."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import adbutils

from tracemix.device import control
from tracemix.device.adb import Client, attached
from tracemix.device.phone import Phone
from tracemix.errors import RunError, TracemixError
from tracemix.replayer.phone import app, launch
from tracemix.replayer.phone.run import PhoneRun

log = logging.getLogger("tracemix")

RETURN_PATIENCE_S = 120.0
CUT_PATIENCE_S = 30.0
_LOOK_S = 0.2


@contextmanager
def switched(phone: Phone, cut: Callable[[], None], restore: Callable[[], None], run_s: float) -> Iterator[None]:
    """During a replay over USB: cut the power once the app waits for that, and restore it when the run is over."""
    over = threading.Event()

    def is_waiting() -> bool:
        return any(PhoneRun(phone, job).on_phone.status().state == "waiting" for job in phone.jobs.waiting())

    def has_left() -> bool:
        with suppress(RunError):
            return not is_waiting()
        return True

    def switch() -> None:
        while not over.wait(_LOOK_S) and has_left():
            pass
        if over.is_set():
            return
        try:
            cut()
            if not control.wait_for(lambda: over.is_set() or has_left(), CUT_PATIENCE_S + launch.SETTLE_S):
                raise RunError("The phone still has power after usb_power's cut", "Correct the command.")
        except TracemixError:
            with suppress(RunError):
                app.stop(phone)
            raise
        over.wait(launch.SETTLE_S + run_s + launch.MARGIN_S)
        # The replay waits for the phone, so a restore that fails is mended by plugging it in.
        try:
            restore()
        except TracemixError as error:
            log.warning("%s", error)

    with ThreadPoolExecutor(1) as pool:
        switching = pool.submit(switch)
        try:
            yield
        finally:
            over.set()
        switching.result()


def await_phone(serial: str) -> None:
    """Give a phone time to come back after its power did, or take up adb over Wi-Fi that a run had dropped."""

    def is_back() -> bool:
        if ":" in serial and serial not in attached():
            with suppress(adbutils.AdbError, OSError):
                Client().connect(serial, timeout=5)
        return attached().get(serial) == "device"

    if not is_back():
        log.info("Waiting for the phone. Plug it in if it is not.")
        control.wait_for(is_back, RETURN_PATIENCE_S)
