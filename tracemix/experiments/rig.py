"""What stands around one run and must be put back: the variant, the outside meter and the USB power."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tracemix.api.collect import collect
from tracemix.device import control
from tracemix.device.phone import Phone, open_phone
from tracemix.errors import RunError, TracemixError, UserError
from tracemix.experiments.cable import await_phone
from tracemix.experiments.journal import Journal
from tracemix.experiments.schedule import Slot
from tracemix.experiments.settings import Experiment
from tracemix.experiments.shell import CommandFailed, Shell


def require_same(name: str, known: Mapping[str, Any], identity: str) -> None:
    if known["identity"] != identity:
        raise UserError(
            f"The device '{name}' is not the one on which the experiment began",
            "Use that one, or start again with --force or another output.",
        )


class Rig:
    def __init__(self, settings: Experiment, home: Path, journal: Journal, slot: Slot) -> None:
        self.device, self.variant = settings.devices[slot.device], settings.variants[slot.variant]
        self.log, self.run_folder = journal.meter_log(slot.key).absolute(), journal.run_folder(slot.key).absolute()
        self.phone: Phone | None = None
        self._journal = journal
        self._known = journal.frozen["devices"][slot.device]
        self._name = settings.device_names[slot.device]
        self._serial: str | None = None if self.device.is_local else self.device.serial or self._known["serial"]
        meter = self.device.meter
        self._written = home / Path(meter.log).expanduser() if meter and meter.log else self.log
        environment = {
            "TRACEMIX_VARIANT": self.variant.name,
            "TRACEMIX_DEVICE": self._name,
            "TRACEMIX_RUN": slot.key,
            "TRACEMIX_LOG": str(self._written),
        }
        if self._serial:
            environment["ANDROID_SERIAL"] = self._serial
        self.shell = Shell(home, environment, settings.timeout / 1e9)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Hold the phone, if the device is one, also after a crash has left it without power or link."""
        with ExitStack() as stack:
            if self._serial:
                self.restore_power()
                await_phone(self._serial)
                self.phone = stack.enter_context(open_phone(self._serial, while_busy=True))
                require_same(self._name, self._known, self.phone.folder.name)
                self.shell = replace(self.shell, phone=self.phone)
            yield

    def set_up(self) -> None:
        self._journal.intend(set_up=True)
        for command in self.variant.setup:
            self.shell.require(f"The set-up of '{self.variant.name}'", command)
        self._reboot()

    def cut_power(self) -> None:
        if self.device.usb_power:
            self._journal.intend(power_cut=True)
            self.shell.require("Cutting USB power", self.device.usb_power.cut)

    def restore_power(self) -> None:
        if self.device.usb_power and self._journal.pending.get("power_cut"):
            self.shell.require("Restoring USB power", self.device.usb_power.restore)
            self._journal.intend(power_cut=False)

    def start_meter(self) -> None:
        if not self.device.meter:
            return
        self.log.parent.mkdir(exist_ok=True)
        self.log.unlink(missing_ok=True)
        # Any run of the same length fits an old log's pulses, so a meter that wrote nothing would go unnoticed.
        if self._written.exists():
            raise UserError(f"The meter's log {self._written} exists before the meter was started", "Move it away.")
        self._journal.intend(metering=True)
        self.shell.require("Starting the meter", self.device.meter.start)

    def stop_meter(self) -> None:
        if not self.device.meter or not self._journal.pending.get("metering"):
            return
        try:
            self.shell.require("Stopping the meter", self.device.meter.stop)
        finally:
            if self._written != self.log and self._written.is_file():
                shutil.move(self._written, self.log)
            self._journal.intend(metering=False)

    def has_job(self) -> bool:
        """Whether the phone still holds this run. Another command's results are never touched."""
        jobs = self.phone.jobs.waiting() if self.phone else []
        return bool(jobs) and all(job.details.get("output") == self._journal.pending.get("output") for job in jobs)

    def wind_up(self) -> None:
        """Put everything back. Each step is tried whatever became of the others; the first error is raised."""
        steps: list[Callable[[], None]] = [self._drop_meter, self.restore_power, self._drop_run]
        if self._journal.pending.get("set_up"):
            what = f"The tear-down of '{self.variant.name}'"
            steps += [*(partial(self.shell.require, what, command) for command in self.variant.teardown), self._reboot]
        errors = []
        for step in steps:
            try:
                step()
            except TracemixError as error:
                errors.append(error)
        if errors:
            raise RunError(errors[0].cause, f"{errors[0].remedy.rstrip('.')}. The same command then tears down again.")
        self._journal.settle()

    def _drop_meter(self) -> None:
        # A meter that a crash has taken with it cannot be stopped, and that run is not used.
        with suppress(CommandFailed):
            self.stop_meter()

    def _drop_run(self) -> None:
        if self.phone and (self.has_job() or not self.phone.is_connected()):
            await_phone(self.phone.serial)
        if self.phone and self.has_job():
            collect(device=self.phone.serial, discard=True)

    def _reboot(self) -> None:
        if self.variant.reboot and self.phone:
            control.reboot(self.phone)
