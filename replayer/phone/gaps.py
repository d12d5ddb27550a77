"""What a phone lacks or has switched off, by the app's own probe, each with its remedy."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

_PERMIT = "In Developer options switch on 'USB debugging (Security settings)', or grant the permission by hand"
_OTHER_PHONE = "Use a phone that has it"
_ANY_SENSOR = ("", "sensor", "unknown")


class Gap(NamedTuple):
    kind: str
    cause: str
    remedy: str


def gaps(probe: Mapping[str, Any], used: Iterable[tuple[str, str]]) -> list[Gap]:
    """The gaps among these pairs of kind and class, such as ("location", "gps")."""
    found = (_gap(probe, kind, name) for kind, name in sorted(used))
    return list(dict.fromkeys(gap for gap in found if gap))


def _gap(probe: Mapping[str, Any], kind: str, name: str) -> Gap | None:
    if kind == "location" and name in probe["location"]:
        return _switch(kind, f"the {name} location provider", probe["location"][name], "Switch Location on")
    if kind == "ble_scan":
        return _switch(kind, "Bluetooth LE", probe["ble"], "Switch Bluetooth on")
    if kind == "sensor":
        sensor = "accelerometer" if name in _ANY_SENSOR else name
        return _switch(kind, f"the sensor {sensor!r}", "ok" if sensor in probe["sensor_names"] else "absent", "")
    if kind == "nfc":
        return Gap(kind, "NFC needs a tag, so it is not replayed", "Leave it out of comparisons")
    return None


def _switch(kind: str, thing: str, state: str, switch_on: str) -> Gap | None:
    return {
        "off": Gap(kind, f"{thing} is switched off", f"{switch_on} in the phone's settings"),
        "denied": Gap(kind, f"the app may not use {thing}", _PERMIT),
        "absent": Gap(kind, f"the phone lacks {thing}", _OTHER_PHONE),
    }.get(state)
