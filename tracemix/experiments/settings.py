"""The experiment file."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from tracemix.analysis.experiment.measures import MEASURES
from tracemix.api.options import CpuSpeed, Network, RateFactor
from tracemix.api.targets import LOCAL
from tracemix.errors import UserError, suggest
from tracemix.replayer.workload import Timing
from tracemix.traces.scaling import Scale, parse_scale
from tracemix.traces.settings import AnyCase, Number, Settings, Share, Span
from tracemix.traces.units import SECOND, parse_number

CHECKS = ("charging", "low_battery", "hot", "emulator", "battery_saver", "same_variant")
IDLE = "idle"
MOST_NAMED = 20
MOST_RUNS = 10_000


def _one_of(choices: Sequence[str], what: str) -> AfterValidator:
    def check(given: str) -> str:
        name = re.sub(r"[- ]", "_", given.strip().lower())
        if name not in choices:
            raise ValueError(f"'{given}' is not a {what}. {suggest(name, choices)}")
        return name

    return AfterValidator(check)


def _listed(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


def _words(given: Any) -> Any:
    return given.split(",") if isinstance(given, str) else given


def _scale(given: Any) -> Any:
    try:
        return parse_scale(given) if isinstance(given, str) else given
    except UserError as error:
        raise ValueError(str(error).removeprefix("--scale").lstrip(": ")) from None


def _entries(short: str, *keys: str) -> BeforeValidator:
    """A list of entries, from a list, from a mapping by name, or from one entry that has one of `keys`."""

    def expand(entry: Any) -> Any:
        return entry if isinstance(entry, Mapping | list) else {short: None if entry is None else str(entry)}

    def convert(given: Any) -> Any:
        if isinstance(given, Mapping) and not any(str(key).lower() in keys for key in given):
            entries: dict[str, Any] = {name: expand(entry) if entry else {} for name, entry in given.items()}
            return [{**entry, "name": name} if isinstance(entry, Mapping) else entry for name, entry in entries.items()]
        return [expand(entry) for entry in _listed(given)]

    return BeforeValidator(convert)


Name = Annotated[str, BeforeValidator(lambda name: " ".join(str(name).split())), Field(min_length=1, max_length=80)]
Celsius = Annotated[
    float, BeforeValidator(lambda text: parse_number(re.sub(r"(?i)\s*°?\s*c$", "", str(text)))), Field(le=100)
]
Checks = Annotated[tuple[Annotated[str, _one_of(CHECKS, "check")], ...], BeforeValidator(_words)]
Measures = Annotated[tuple[Annotated[str, _one_of(tuple(MEASURES), "measure")], ...], BeforeValidator(_words)]


class Command(Settings):
    """Shell text for the phone, for the computer, or with `run` for whichever of them is the device."""

    run: str | None = None
    phone: str | None = None
    computer: str | None = None

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if sum(bool(text) for text in (self.run, self.phone, self.computer)) != 1:
            raise ValueError("a command needs one of run, phone and computer. Write several as a list.")
        return self

    @property
    def text(self) -> str:
        return self.run or self.phone or self.computer or ""


class Verify(Command):
    expect: str | None = None


_AS_COMMAND = BeforeValidator(lambda given: {"run": given} if isinstance(given, str) else given)
Commands = Annotated[tuple[Annotated[Command, _AS_COMMAND], ...], BeforeValidator(_listed)]


class Variant(Settings):
    name: Name
    setup: Commands = ()
    teardown: Commands = ()
    verify: Annotated[Verify, _AS_COMMAND] | None = None
    reboot: bool = False
    scale: Annotated[Scale, BeforeValidator(_scale)] = Scale()
    rate: RateFactor = 1.0
    timing: Annotated[Timing, AnyCase] = "anchored"

    @property
    def needs_phone(self) -> bool:
        return self.reboot or any(command and command.phone for command in (*self.setup, *self.teardown, self.verify))


class Workload(Settings):
    trace: str
    name: Name | None = None
    duration: str | None = None

    @property
    def title(self) -> str:
        return self.name or PureWindowsPath(self.trace).stem


class OutsideMeter(Settings):
    start: str
    stop: str
    log: str | None = None
    units: str | dict[str, str] | None = None
    columns: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()
    voltage: Annotated[Number, Field(ge=0.5, le=400)] | None = None
    max_gap: Span | None = None


class UsbPower(Settings):
    cut: str
    restore: str


class Device(Settings):
    serial: str | None = None
    name: Name | None = None
    meter: OutsideMeter | None = None
    power_profile: str | None = None
    usb_power: UsbPower | None = None
    unplugged: bool | None = None
    bypassed_battery: bool = False
    host: str | None = None
    network: Network = None
    adb_reverse: bool = False
    scratch: str | None = None
    cpu_speed: CpuSpeed = None

    @property
    def is_local(self) -> bool:
        return (self.serial or self.name or "").lower() == LOCAL

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        for key in ("usb_power", "unplugged", "bypassed_battery", "network", "adb_reverse"):
            if self.is_local and getattr(self, key):
                raise ValueError(f"{key} is for a phone. Leave it out for the device local.")
        if self.usb_power and self.unplugged is False:
            raise ValueError("usb_power unplugs the phone for each run. Leave out `unplugged: no`.")
        return self


class Waivers(Settings):
    waive: Checks = ()


class Experiment(Settings):
    workloads: Annotated[tuple[Workload, ...], _entries("trace", "trace"), Field(min_length=1, max_length=MOST_NAMED)]
    variants: Annotated[tuple[Variant, ...], _entries("name", "name"), Field(max_length=MOST_NAMED)]
    devices: Annotated[
        tuple[Device, ...], _entries("serial", *Device.model_fields), Field(min_length=1, max_length=MOST_NAMED)
    ] = (Device(),)
    repetitions: Annotated[int, Field(ge=2, le=MOST_RUNS)] = 10
    warmup: Annotated[int, Field(ge=0, le=MOST_RUNS)] = 1
    pilot: Annotated[int, Field(ge=0, le=MOST_RUNS)] = 3
    seed: Annotated[int, Field(ge=0)] = 0
    idle: bool | None = None
    measures: Measures = ()
    detect: Annotated[Share, Field(gt=0)] = 0.03
    window: Span | None = None
    tail: Span | None = None
    rest: Span | None = None
    cool_to: Celsius | None = None
    brightness: Annotated[int, Field(ge=1, le=255)] | None = None
    min_battery: Share = 0.2
    max_temperature: Celsius = 40.0
    recharge_below: Share | None = None
    recharge_to: Share = 0.8
    timeout: Annotated[Span, Field(gt=0)] = 600 * SECOND
    waive: Checks = ()

    @property
    def device_names(self) -> list[str]:
        """A serial is never a name, since results get published."""
        phones = [device for device in self.devices if not device.is_local]
        return [
            device.name
            or ("computer" if device.is_local else f"phone {phones.index(device) + 1}" if phones[1:] else "phone")
            for device in self.devices
        ]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        variants = [variant.name for variant in self.variants]
        if len(variants) < 2:
            raise ValueError("variants: an experiment compares two or more. The first is the baseline.")
        if IDLE in variants:
            raise ValueError(f"variants: the name '{IDLE}' is that of the idle baseline. Choose another.")
        workloads = [workload.title for workload in self.workloads]
        for key, names in (("variants", variants), ("workloads", workloads), ("devices", self.device_names)):
            if twice := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"{key}: two are called '{twice[0]}'. Give each a name of its own.")
        phones = [device for device in self.devices if not device.is_local]
        if phones[1:] and not all(device.serial for device in phones):
            raise ValueError("devices: there are several phones. Give each its serial.")
        for variant in self.variants:
            if variant.needs_phone and len(phones) < len(self.devices):
                raise ValueError(
                    f"the variant '{variant.name}' reboots or has a phone command, and the device local is no phone. "
                    "Use `computer:` commands, or a phone."
                )
        if self.pilot == 1:
            raise ValueError("pilot: one run shows no spread. Give 0, or 2 and more.")
        if (self.recharge_below or 0) >= self.recharge_to:
            raise ValueError("recharge_below is not under recharge_to. Raise recharge_to.")
        each = (self.warmup + self.repetitions) * (len(variants) + 1) + self.pilot
        if each * len(workloads) * len(self.devices) > MOST_RUNS:
            raise ValueError(f"it has more than {MOST_RUNS:,} runs. Lower the repetitions, or split it.")
        return self

    def lasting(self) -> dict[str, Any]:
        """What may not change once runs have been measured."""
        free: dict[str, Any] = dict.fromkeys(("repetitions", "waive", "timeout", "detect"), True)
        free |= {"recharge_below": True, "recharge_to": True}
        # A broken tear-down must be mendable, and adb over Wi-Fi changes its port.
        free |= {"variants": {"__all__": {"teardown"}}, "devices": {"__all__": {"serial"}}}
        return self.model_dump(mode="json", exclude=free)
