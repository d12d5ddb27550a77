"""The adb server, and choosing one of the phones that it knows."""

import functools
import os
import subprocess

import adbutils

from tracemix.errors import UserError

_PLUG_IN = "Plug in a phone with USB debugging switched on (Settings > Developer options)"
_UNUSABLE = {
    "unauthorized": (
        "has not authorised this computer",
        "Unlock it and accept the 'Allow USB debugging?' prompt",
    ),
    "offline": (
        "is offline",
        "Plug its cable in again or run `adb reconnect offline`, and unlock it",
    ),
    "no": (
        "may not be opened by this user (adb says 'no permissions')",
        "Install the udev rules for Android phones and join the plugdev group",
    ),
}
_UNUSABLE["authorizing"] = _UNUSABLE["unauthorized"]
_UNUSABLE["connecting"] = _UNUSABLE["offline"]


class Client(adbutils.AdbClient):  # type: ignore[misc]
    """adbutils' client, which otherwise asks for the server's version before every command."""

    @functools.cached_property
    def _version(self) -> int:
        return int(super().server_version())

    def server_version(self) -> int:
        return self._version


def attached() -> dict[str, str]:
    """Every serial that adb knows, with its state (`device` when it can be used)."""
    try:
        return {entry.serial: entry.state for entry in Client(socket_timeout=30).list()}
    except (adbutils.AdbError, OSError, subprocess.SubprocessError) as error:
        raise UserError(
            f"adb was not found or did not start ({error})",
            "Install Android's platform tools and put adb on the PATH",
        ) from error


def choose(serial: str | None = None) -> str:
    """The serial of the phone to use: the one named, else ANDROID_SERIAL, else the only one."""
    phones = attached()
    serial = serial or os.environ.get("ANDROID_SERIAL")
    names = ", ".join(sorted(phones))
    if not serial and not phones:
        raise UserError("no phone is attached", f"{_PLUG_IN}; a replay also takes --device local")
    if not serial and len(phones) > 1:
        raise UserError(f"several phones are attached: {names}", "Choose one with --device SERIAL")
    serial = serial or next(iter(phones))
    if serial not in phones:
        remedy = f"Pass one of these to --device: {names}" if phones else _PLUG_IN
        raise UserError(f"no phone with the serial {serial!r} is attached", remedy)
    state = phones[serial]
    if state != "device":
        problem, remedy = _UNUSABLE.get(state, (f"is in {state} mode", "Start Android on it"))
        raise UserError(f"the phone {serial} {problem}", remedy)
    return serial
