"""What `doctor` finds out about this computer and a phone, without anything personal."""

import ipaddress
import platform
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, NamedTuple

from tracemix.device import abilities, state
from tracemix.device.phone import Phone
from tracemix.errors import TracemixError
from tracemix.recorder.phone.probes import Offer, find_sources
from tracemix.recorder.phone.raw import Setup
from tracemix.recorder.phone.session import set_up
from tracemix.replayer.phone.gaps import gaps
from tracemix.replayer.speed import kept_local
from tracemix.traces.table import KINDS
from tracemix.traces.units import counted, format_bytes

_FRIDA = "record with --frida, which needs root or a debuggable app"
_BETTER_RECORDING = {
    "cpu": f"Use a phone that runs Perfetto, as most do from Android 11, or {_FRIDA}",
    "file": f"For each call, {_FRIDA}",
    "net": f"For each packet, add a capture with --capture, or {_FRIDA}",
    "frames": "Use a phone whose Perfetto has the frame timeline, as most have from Android 12",
    "location": f"Use Android 12 or later, or {_FRIDA}",
}
_LITTLE_SPACE = 500 * 10**6


class Finding(NamedTuple):
    """`limited` works with less precision, `gap` does not work here, and `failed` should work but does not."""

    area: str
    name: str
    status: Literal["ok", "limited", "gap", "unchecked", "failed"]
    detail: str = ""
    remedy: str = ""


def failure(area: str, name: str, error: TracemixError) -> Finding:
    return Finding(area, name, "failed", error.cause, error.remedy)


def impersonal(text: str, serials: Iterable[str]) -> str:
    """`text` without these serials, the home folder and any IP address."""

    def hide_address(found: re.Match[str]) -> str:
        try:
            ipaddress.ip_address(found[0])
        except ValueError:
            return found[0]
        return "<address>"

    for secret in sorted(filter(None, serials), key=len, reverse=True):
        text = text.replace(secret, "<hidden>")
    if len(Path.home().parts) > 1:
        text = text.replace(str(Path.home()), "~")
    return re.sub(r"\d+(?:\.\d+){3}|(?:[0-9a-fA-F]*:){2,}[0-9a-fA-F]+", hide_address, text)


def of_computer() -> Iterator[Finding]:
    system = f"Python {platform.python_version()}, {platform.system()} {platform.machine()}"
    yield Finding("computer", "tracemix", "ok", f"{version('tracemix')}, {system}")
    try:
        yield Finding("computer", "replay", "ok", f"the engine runs, at {kept_local() / 1e6:.0f} million iterations/s")
    except TracemixError as error:
        yield failure("computer", "replay", error)
    if sys.platform == "linux":
        yield Finding("computer", "record a program", "ok", f"Frida {version('frida')}")
    else:
        yield Finding("computer", "record a program", "gap", "it needs Linux", "Record on a phone, or import a capture")


def of_recording(phone: Phone, package: str | None) -> Iterator[Finding]:
    setup, offer = Setup([package] if package else []), Offer()
    set_up(phone, setup)
    find_sources(phone, setup, offer)
    groups: dict[tuple[str, str, str], list[str]] = {}
    for kind in KINDS:
        quality, source = offer.kinds.get(kind, ("missing", ""))
        remedy = "" if quality == "exact" else _BETTER_RECORDING.get(kind.partition("_")[0], _FRIDA)
        groups.setdefault((quality, source, remedy[:1].upper() + remedy[1:]), []).append(kind)
    for (quality, source, remedy), kinds in groups.items():
        status: Literal["ok", "limited", "gap"] = "ok" if not remedy else "limited" if source else "gap"
        yield Finding("record", ", ".join(kinds), status, f"{quality} ({source})" if source else "no source", remedy)
    if phone.properties.get("ro.debuggable") == "1" or abilities.has_command(phone, "su"):
        yield Finding("record", "--frida", "ok", f"any app, with frida-server {version('frida')} running as root")
    else:
        yield Finding("record", "--frida", "limited", "debuggable apps only", "For any app, use a rooted phone")


def of_replaying(probe: Mapping[str, Any]) -> Iterator[Finding]:
    def need(name: str, works: bool, problem: str, remedy: str) -> Finding:
        return Finding("replay", name, "ok") if works else Finding("replay", name, "gap", problem, remedy)

    yield need("cpu", probe["thread_cpu_clock"], "the phone has no CPU clock for threads", "Use another phone")
    free = probe["free_bytes"]["data"]
    if free < _LITTLE_SPACE:
        yield Finding("replay", "files", "limited", f"only {format_bytes(free)} are free", "Delete files or apps")
    else:
        yield Finding("replay", "files", "ok")
    may_wake = probe["battery_exempt"] and probe["exact_alarms"]
    yield need("wake locks, alarms", may_wake, "exact alarms are refused", "Set tracemix's battery use to unrestricted")
    yield need("screen, frames", probe["overlay"], "the app may not show itself", "Let it display over other apps")
    asked = {
        "location": [("location", "gps"), ("location", "network"), ("location", "fused")],
        "sensor": [("sensor", "accelerometer"), ("sensor", "gyroscope")],
        "ble_scan": [("ble_scan", "")],
        "nfc": [("nfc", "")],
    }
    for name, pairs in asked.items():
        found = gaps(probe, pairs)
        if not found:
            yield Finding("replay", name, "ok")
        else:
            status: Literal["limited", "gap"] = "limited" if len(found) < len(pairs) else "gap"
            yield Finding("replay", name, status, "; ".join(gap.cause for gap in found), found[0].remedy)
    if probe["secure_lock"]:
        remedy = "Remove it for experiments that restart the phone"
        yield Finding("replay", "screen lock", "limited", "a run leaves the phone locked", remedy)


def of_measuring(phone: Phone, probe: Mapping[str, Any] | None) -> Iterator[Finding]:
    battery, thermal = state.battery(phone), state.thermal(phone)
    if battery.frozen:
        yield Finding("measure", "battery", "gap", "its values are faked", "Run `adb shell dumpsys battery reset`")
    if battery.charge_uah and battery.millivolts:
        yield Finding("measure", "fuel gauge", "ok", "counts charge; needs an --unplugged run")
    else:
        yield Finding("measure", "fuel gauge", "gap", "the battery has no charge counter", "Use an outside meter")
    if probe and probe["power_monitors"]:
        yield Finding("measure", "power rails", "ok", counted(len(probe["power_monitors"]), "monitor"))
    elif probe:
        remedy = "Use the fuel gauge or an outside meter; rails need Android 15 and a phone that has them"
        yield Finding("measure", "power rails", "gap", "the phone offers none to apps", remedy)
    warmth = "not reported" if battery.celsius is None else f"battery at {battery.celsius:g} degrees C"
    if thermal.status:
        yield Finding("measure", "temperature", "limited", f"{warmth}, throttled", "Let the phone cool down")
    else:
        yield Finding("measure", "temperature", "ok", warmth)
    if state.setting(phone, "global", "low_power") == "1":
        yield Finding("measure", "Battery Saver", "limited", "it is on, and slows the phone", "Switch it off")
