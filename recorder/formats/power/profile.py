"""Reads Android's power_profile.xml, whose keys have changed meaning over the years."""

import re
from pathlib import Path
from statistics import fmean
from xml.etree import ElementTree

from tracemix.errors import UserError
from tracemix.traces.power import PowerProfile
from tracemix.traces.text import read_text
from tracemix.traces.units import parse_number

MAX_PROFILE_BYTES = 1 << 20
_PLACEHOLDER_MA = 0.1  # what Android's default file holds for everything, and makers leave in

Values = dict[str, list[float]]


def read_power_profile(path: Path) -> PowerProfile:
    values = _values(path)

    def first(*keys: str) -> float | None:
        means = (fmean(values[key]) for key in keys if values.get(key))
        return next((mean for mean in means if mean > _PLACEHOLDER_MA * 1.001), None)

    # Before cpu.suspend existed, cpu.idle meant suspend and cpu.awake what cpu.idle means now.
    newer = "cpu.suspend" in values
    running, core = _cpu(values, newer)
    modem = [*values.get("modem.controller.rx", ()), *values.get("modem.controller.tx", ())]
    values["modem"] = modem
    profile = PowerProfile(
        name=path.name,
        suspend_ma=first("cpu.suspend" if newer else "cpu.idle"),
        awake_ma=first("cpu.idle" if newer else "cpu.awake"),
        cpu_running_ma=running,
        cpu_core_ma=core,
        screen_on_ma=first("screen.on", "screen.on.display0"),
        screen_full_ma=first("screen.full", "screen.full.display0"),
        gps_ma=first("gps.on", "gps.signalqualitybased"),
        wifi_ma=first("wifi.controller.rx", "wifi.active"),
        cellular_ma=first("radio.active", "modem"),
    )
    if profile.cpu_core_ma is None and profile.screen_on_ma is None:
        raise UserError(
            f"{path.name} has no real currents for the CPU or the screen, only placeholders or nothing",
            "Use the phone's own power_profile.xml, from its maker's overlay or device tree.",
        )
    return profile


def _cpu(values: Values, newer: bool) -> tuple[float, float | None]:
    """The current of a running CPU apart from its cores, and that of the hungriest core at top speed."""
    per_speed = r"cpu\.(core_power\.cluster|scaling_step_power\.policy|active\.cluster)(\d+)"
    cores = [
        (max(steps), found[2]) for key, steps in values.items() if steps and (found := re.fullmatch(per_speed, key))
    ]
    active = values.get("cpu.active") or [0.0]
    core, number = max(cores, default=(0.0 if newer else max(active), ""))
    cluster = values.get(f"cpu.cluster_power.cluster{number}") or values.get(f"cpu.scaling_policy_power.policy{number}")
    running = (active[0] if newer else 0) + (cluster[0] if cluster else 0)
    return running, core if core > 1 else None


def _values(path: Path) -> Values:
    if path.stat().st_size > MAX_PROFILE_BYTES:
        raise UserError(f"{path.name} is larger than a power profile can be (1 MB)", "Give a power_profile.xml.")
    remedy = "Give a power_profile.xml as text; one taken from an APK must be decoded first."
    text = read_text(path).lstrip()
    if "<!ENTITY" in text:
        raise UserError(f"{path.name} defines XML entities, which a power profile does not", "Write their values out.")
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise UserError(f"{path.name} is not XML ({error})", remedy) from None
    values = {}
    for element in root:
        name = element.get("name", "")
        texts = [element.text] if element.tag == "item" else [value.text for value in element.iterfind("value")]
        try:
            values[name] = [parse_number(text) for text in texts if text and text.strip()]
        except ValueError as error:
            if name.startswith(("cpu.", "screen.", "gps.", "wifi.", "radio.", "modem.")):
                raise UserError(f"{path.name}, {name}: {error}", "Correct that value.") from None
    return values
