"""Reading a phone's condition: battery, temperature, screen and switches."""

import re
from dataclasses import dataclass

from tracemix.device.link import Link


@dataclass(frozen=True)
class Battery:
    """None stands for what the phone does not report."""

    percent: float | None
    plugged: bool
    celsius: float | None
    millivolts: int | None
    charge_uah: int | None
    frozen: bool
    """`dumpsys battery set` or `unplug` is in force, so the other values are not real."""


@dataclass(frozen=True)
class Thermal:
    """`status` runs from 0 (not throttled) to 6. Android 8 and 9 do not report it."""

    status: int | None


def parse_battery(text: str) -> Battery:
    def number(name: str) -> int | None:
        found = re.search(rf"^ *{name}: (-?\d+)\s*$", text, re.MULTILINE)
        return int(found[1]) if found else None

    level, scale, tenths = number("level"), number("scale"), number("temperature")
    charge = number("Charge counter")
    return Battery(
        percent=100 * level / scale if level is not None and scale else None,
        plugged=bool(re.search(r"^ *\w+ powered: true", text, re.MULTILINE)),
        celsius=None if tenths is None else tenths / 10,
        millivolts=number("voltage") or None,
        charge_uah=charge if charge and charge > 0 else None,
        frozen="UPDATES STOPPED" in text,
    )


def parse_thermal(text: str) -> Thermal:
    status = re.search(r"^Thermal Status: (\d+)", text, re.MULTILINE)
    return Thermal(int(status[1]) if status else None)


def battery(phone: Link) -> Battery:
    return parse_battery(phone.shell(["dumpsys", "battery"]))


def thermal(phone: Link) -> Thermal:
    return parse_thermal(phone.run(["dumpsys", "thermalservice"]).out)


def screen_is_on(phone: Link) -> bool:
    return "mWakefulness=Awake" in phone.shell(["dumpsys", "power"])


def setting(phone: Link, namespace: str, key: str) -> str | None:
    value = phone.shell(["settings", "get", namespace, key]).removesuffix("\n")
    return None if value == "null" else value


def uptime_s(phone: Link) -> float:
    """Seconds since the phone started, time asleep included."""
    return float(phone.shell(["cat", "/proc/uptime"]).split()[0])
