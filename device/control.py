"""Steering a phone: brightness, the screen, restarting, and letting it go and come back."""

import contextlib
import time
from collections.abc import Callable

import adbutils

from tracemix.device import state
from tracemix.device.adb import attached
from tracemix.device.phone import Phone
from tracemix.errors import RunError

_FIRST_POLL_S, _LONGEST_POLL_S = 0.02, 0.25


def set_brightness(phone: Phone, level: int) -> None:
    """Fix the brightness (1 to 255) until the phone is restored."""
    phone.changes.put_setting("system", "screen_brightness_mode", 0)
    phone.changes.put_setting("system", "screen_brightness", level)


def keep_screen_state(phone: Phone) -> None:
    """Have the screen switched back to what it is now when the phone is restored."""
    phone.changes.on_restore("the screen", _screen_key(state.screen_is_on(phone)), may_fail=True)


def is_wireless(phone: Phone) -> bool:
    return _is_address(phone.serial)


def drop_link(phone: Phone) -> None:
    """End adb over Wi-Fi, whose keep-alives would keep the phone awake. A cable's link stays."""
    for serial, status in attached().items():
        if status == "device" and _is_address(serial) and _is_same(phone, serial):
            phone.client.disconnect(serial)


def wait_until_back(phone: Phone, timeout_s: float | None = None) -> bool:
    """Wait for the phone, by cable or by adb over Wi-Fi. False if the time ran out."""
    # The same phone may return under another serial. Others are asked once, since they may be measuring.
    strangers: set[str] = set()

    def is_back() -> bool:
        if is_wireless(phone) and not phone.is_connected():
            with contextlib.suppress(adbutils.AdbError, OSError):
                phone.client.connect(phone.serial, timeout=5)
        usable = {serial for serial, status in attached().items() if status == "device"}
        for serial in sorted(usable - strangers, key=lambda other: other != phone.serial):
            if is_same := _is_same(phone, serial):
                phone.serial = serial
                return _has_booted(phone)
            if is_same is not None:
                strangers.add(serial)
        return False

    return wait_for(is_back, timeout_s)


def reboot(phone: Phone, timeout_s: float = 300) -> None:
    """Restart the phone and return once Android is up and its storage is unlocked."""
    boots = state.setting(phone, "global", "boot_count")
    with contextlib.suppress(RunError):  # the link usually ends before the command does
        phone.run(["reboot"])

    def is_up() -> bool:
        with contextlib.suppress(RunError):
            return (
                wait_until_back(phone, 0)
                and state.setting(phone, "global", "boot_count") != boots
                and phone.is_unlocked()
            )
        return False

    if not wait_for(is_up, timeout_s):
        raise RunError(
            f"the phone was not ready {timeout_s:.0f} s after its restart",
            "Remove its screen lock, and use a cable: adb over Wi-Fi ends at a restart",
        )


def wait_for(condition: Callable[[], bool], timeout_s: float | None) -> bool:
    """Poll until the condition holds. False if the time ran out; None waits for ever."""
    deadline = None if timeout_s is None else time.monotonic() + timeout_s
    pause_s = _FIRST_POLL_S
    while not condition():
        if deadline is not None and time.monotonic() >= deadline:
            return False
        time.sleep(pause_s)
        pause_s = min(2 * pause_s, _LONGEST_POLL_S)
    return True


def _screen_key(on: bool) -> list[str]:
    return ["input", "keyevent", "KEYCODE_WAKEUP" if on else "KEYCODE_SLEEP"]


def _has_booted(phone: Phone) -> bool:
    try:
        return phone.shell(["getprop", "sys.boot_completed"]).strip() == "1"
    except RunError:
        return False


def _is_address(serial: str) -> bool:
    return ":" in serial or "._adb-tls-connect." in serial


def _is_same(phone: Phone, serial: str) -> bool | None:
    """None if that phone does not answer."""
    try:
        return serial == phone.serial or Phone(serial).folder == phone.folder
    except RunError:
        return None
