"""What the app is allowed during one command. Everything here is taken back afterwards."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tracemix.device.phone import Phone
from tracemix.errors import RunError
from tracemix.replayer.phone.app import HOME, SERVICE, ask
from tracemix.replayer.phone.install import PACKAGE, ensure_installed
from tracemix.replayer.target import Needs
from tracemix.traces.units import SECOND

# Android waits about an hour before deep Doze, and some makers only a few minutes.
_DEEP_DOZE_NS = 300 * SECOND
# Each runtime permission, with the API level that introduced it.
_PERMISSIONS = {
    "ACCESS_COARSE_LOCATION": 26,
    "ACCESS_FINE_LOCATION": 26,
    "BODY_SENSORS": 26,
    "ACCESS_BACKGROUND_LOCATION": 29,
    "ACTIVITY_RECOGNITION": 29,
    "BLUETOOTH_SCAN": 31,
    "POST_NOTIFICATIONS": 33,
    "ACCESS_FINE_POWER_MONITORS": 36,
}


def ready_app(phone: Phone, *, screen: bool) -> dict[str, Any]:
    """Install the app if need be, grant what a run needs, and return its probe of the phone."""
    ensure_installed(phone)
    _grant_permissions(phone)
    _allow_alarms(phone)
    if screen:
        allow_screen(phone)
    return ask(phone, "probe")


def hold_off_savers(phone: Phone, needs: Needs, probe: Mapping[str, Any]) -> list[str]:
    """Switch off the power savers that would break this plan. Returns a note on each, since they affect idle power."""
    notes = []
    if probe["low_power_standby"]:
        phone.changes.put_setting("global", "low_power_standby_enabled", 0)
        notes.append("Low Power Standby was off for this run, since it cuts wake locks and the network.")
    if needs.duration_ns >= _DEEP_DOZE_NS and needs.states & {("location", "gps"), ("location", "fused")}:
        _switch_off_deep_doze(phone)
        notes.append("Deep Doze was off for this run, since it switches GPS off.")
    return notes


def make_admin(phone: Phone) -> None:
    """Let the app switch the screen off for one replay. The undo also ends that replay if it still runs."""
    script = Path(__file__).with_name("release.sh").read_text(encoding="utf-8")
    release = ["sh", "-c", script, "release", PACKAGE, SERVICE, HOME]
    phone.changes.on_restore("the app's device admin (Settings > Security > Device admin apps)", release)
    result = phone.run(["dpm", "set-active-admin", f"{PACKAGE}/.ScreenAdmin"])
    if "Success" not in result.out:
        raise RunError(
            f"the phone did not let the app switch the screen off: {result.message}",
            "In Developer options switch on 'USB debugging (Security settings)', or use a phone that is not managed",
        )


def _grant_permissions(phone: Phone) -> None:
    """A permission that the phone refuses shows in the app's probe, as the ability that it costs."""
    description = phone.shell(["dumpsys", "package", PACKAGE])
    for name, since in _PERMISSIONS.items():
        permission = f"android.permission.{name}"
        if phone.api >= since and f"{permission}: granted=true" not in description:
            undo = phone.changes.on_restore("the app's permissions", ["pm", "revoke", PACKAGE, permission])
            if not phone.run(["pm", "grant", PACKAGE, permission]).ok:
                phone.changes.forget(undo)


def _allow_alarms(phone: Phone) -> None:
    """Lift the quotas on alarms."""
    allow_list = ["cmd", "deviceidle", "whitelist"]
    if f",{PACKAGE}," not in phone.shell(allow_list):
        phone.changes.apply("the battery exemption", [*allow_list, f"+{PACKAGE}"], [*allow_list, f"-{PACKAGE}"])


def _switch_off_deep_doze(phone: Phone) -> None:
    doze = ["cmd", "deviceidle"]
    if phone.shell([*doze, "enabled", "deep"]).strip() == "1":
        phone.changes.apply("deep Doze", [*doze, "disable", "deep"], [*doze, "enable", "deep"], until_reboot=True)


def allow_screen(phone: Phone) -> None:
    """Let the service show its activity and switch the screen on."""
    for operation in ["SYSTEM_ALERT_WINDOW", *(["TURN_SCREEN_ON"] if phone.api >= 34 else [])]:
        found = re.search(
            rf"^(?:{operation}|Default mode): (\w+)", phone.shell(["appops", "get", PACKAGE, operation]), re.MULTILINE
        )
        before, change = found[1] if found else "default", ["appops", "set", PACKAGE, operation]
        if before != "allow":
            phone.changes.apply("the app's access to the screen", [*change, "allow"], [*change, before])
