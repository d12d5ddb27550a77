"""Named checks against runs that would mislead. Each gives a cause and a remedy, and can be waived."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from tracemix.analysis.conditions import readings_of
from tracemix.device import state
from tracemix.device.phone import Phone
from tracemix.errors import UserError
from tracemix.experiments.settings import Device, Experiment

_BATTERY_CHECKS = ("charging", "low_battery")
_EMULATED_HARDWARE = ("goldfish", "ranchu", "cutf_cvm", "vbox86")
_REMEDIES = {
    "charging": "Use adb over Wi-Fi with no cable, or give the device `usb_power` commands or `unplugged: yes`",
    "low_battery": "Charge the phone, or set recharge_below",
    "hot": "Let the phone cool, or set cool_to",
    "emulator": "Use a real phone",
    "battery_saver": "Set Battery Saver as it was, and switch off its schedule",
    "same_variant": "Check the set-up and the tear-down, and that `verify` tells the variants apart",
}


@dataclass(frozen=True)
class Finding:
    check: str
    cause: str

    def __str__(self) -> str:
        return f"check {self.check}: {self.cause}"


@dataclass(frozen=True)
class Condition:
    """A phone at one moment. None stands for what it does not report."""

    percent: float | None = None
    celsius: float | None = None
    throttled: bool = False
    charging: bool = False
    faked: bool = False
    battery_saver: bool | None = None
    emulator: bool = False


def condition_of(phone: Phone, *, will_unplug: bool) -> Condition:
    battery, read = state.battery(phone), phone.properties.get
    return Condition(
        battery.percent,
        battery.celsius,
        throttled=bool(state.thermal(phone).status),
        charging=battery.plugged and not will_unplug,
        faked=battery.frozen,
        battery_saver=state.setting(phone, "global", "low_power") == "1",
        emulator="1" in (read("ro.kernel.qemu"), read("ro.boot.qemu")) or read("ro.hardware") in _EMULATED_HARDWARE,
    )


def of_condition(now: Condition, settings: Experiment, device: Device) -> list[Finding]:
    def found() -> Iterator[Finding]:
        if now.emulator:
            yield Finding("emulator", "the device is an emulator, whose energy and speed are not a phone's")
        if now.faked:
            yield Finding("charging", "the battery's state is faked until `adb shell dumpsys battery reset`")
        elif now.charging:
            yield Finding("charging", "the phone is plugged in, so it does not sleep or draw on its battery")
        if now.percent is not None and now.percent / 100 < settings.min_battery:
            yield Finding("low_battery", f"the battery is at {now.percent:.0f}%, under {settings.min_battery:.0%}")
        if now.throttled:
            yield Finding("hot", "the phone is throttled by heat")
        elif now.celsius is not None and now.celsius > settings.max_temperature:
            yield Finding("hot", f"the battery is at {now.celsius:g} °C, over {settings.max_temperature:g} °C")

    return [finding for finding in found() if not (device.bypassed_battery and finding.check in _BATTERY_CHECKS)]


def of_battery_saver(now: bool | None, earlier: bool | None) -> list[Finding]:
    """`earlier` is from the same variant, since a variant may itself be about Battery Saver."""
    if now is None or earlier is None or now == earlier:
        return []
    return [Finding("battery_saver", f"Battery Saver is {'on' if now else 'off'}, unlike in this variant's first run")]


def of_run(summary: Mapping[str, Any], settings: Experiment, device: Device) -> list[Finding]:
    """What the phone's own readings show to have happened during a run, once for each check."""
    phone, readings = summary.get("phone") or {}, readings_of(summary)
    findings = []
    for reading in readings:
        then = Condition(
            reading.get("level_percent"),
            reading.get("temperature_c"),
            throttled=bool(reading.get("thermal_status")),
            charging=bool(reading.get("plugged") or phone.get("plugged_during_run")),
        )
        findings += of_condition(then, settings, device)
    if phone.get("battery_saver_changed") or len({reading.get("battery_saver") for reading in readings}) > 1:
        findings.append(Finding("battery_saver", "Battery Saver was switched during the run"))
    return list({finding.check: finding for finding in findings}.values())


def enforce(findings: Iterable[Finding], settings: Experiment) -> None:
    for finding in findings:
        if finding.check not in settings.waive:
            raise UserError(f"Stopped by the {finding}", remedy(finding))


def remedy(finding: Finding) -> str:
    return f"{_REMEDIES[finding.check]}; or pass --waive {finding.check}."
