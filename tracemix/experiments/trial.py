"""One run of an experiment from set-up to tear-down. Each step is in the journal before it is taken."""

import hashlib
import logging
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import UTC, datetime
from typing import Any

from tracemix.analysis.conditions import readings_of
from tracemix.api.replay import replay
from tracemix.api.targets import LOCAL
from tracemix.device import control, state
from tracemix.device.link import PhoneLost
from tracemix.errors import RunError
from tracemix.experiments import cable, checks, waiting
from tracemix.experiments.checks import Finding
from tracemix.experiments.design import Design
from tracemix.experiments.figures import figures_of, meters_for, shortfall
from tracemix.experiments.journal import Journal, Record
from tracemix.experiments.rig import Rig
from tracemix.experiments.schedule import Slot
from tracemix.experiments.settings import Verify
from tracemix.experiments.shell import CommandFailed, outcome
from tracemix.replayer.phone.run import EARLY_LINK
from tracemix.replayer.target import PULSES_S
from tracemix.traces.run import Run, write_run

USUAL_BRIGHTNESS = 128


class Trial:
    def __init__(self, design: Design, journal: Journal, slot: Slot, rig: Rig) -> None:
        self._design, self._journal, self._slot, self._rig = design, journal, slot, rig
        self._settings, self._device, self._variant = design.settings, rig.device, rig.variant
        self._window_ns = design.window_ns(slot.device, slot.workload)
        self._began = time.monotonic()

    def make(self) -> Record:
        """Set up, run and measure. Winding up is the caller's."""
        try:
            self._set_up()
            run = self._replay(self._get_ready())
        except RunError as error:
            if isinstance(error, PhoneLost) or (self._rig.phone and self._rig.phone.jobs.waiting()):
                raise
            return self._record(status="failed", reason=error.cause, remedy=error.remedy)
        # A replay takes Ctrl-C as a wish to stop, and returns what it has.
        if run.summary["status"] in ("stopped", "running"):
            raise KeyboardInterrupt
        return self.conclude(run)

    def conclude(self, run: Run) -> Record:
        """The record of a run that has ended, with its variant still in place."""
        summary, window_s = run.summary, self._window_ns / 1e9
        before = self._journal.pending["before"]
        findings = checks.of_run(summary, self._settings, self._device)
        failed = sorted({*before["waived"], *(finding.check for finding in findings)})
        write_run(run.folder, {**summary, "checks": failed})
        last: dict[str, Any] = next(reversed(readings_of(summary)), {})
        facts = {
            "waived": sorted({*before["waived"], *(f.check for f in findings if f.check in self._settings.waive)}),
            "finished_s": summary["finished_s"],
            "lateness_p99_ms": summary["lateness"]["p99_ms"],
            "end_celsius": last.get("temperature_c"),
            "not_exercised": summary["not_exercised"],
            "platform": summary["device"],
            "versions": summary["versions"],
            "unplugged": summary["settings"]["unplugged"] and EARLY_LINK not in summary["notes"],
        }
        try:
            self._rig.stop_meter()
            if self._verify("after") != before["verified"]:
                raise CommandFailed("verify printed something else after the run", "Have it print only the setting.")
        except CommandFailed as error:
            return self._record(**facts, status="failed", reason=error.cause, remedy=error.remedy)
        if lack := shortfall(run, window_s):
            return self._record(**facts, status=lack[0], reason=lack[1], remedy=f"See {run.folder}.")
        if stop := next((finding for finding in findings if finding.check not in self._settings.waive), None):
            return self._record(**facts, status="check", reason=str(stop), remedy=checks.remedy(stop))
        plugged = self._device.bypassed_battery or "charging" in self._settings.waive
        meters = meters_for(run, self._device, self._design.home, self._rig.log, allow_plugged=plugged)
        tail_s = self._design.tail_ns(self._slot.device, self._slot.workload) / 1e9
        return self._record(**facts, status="ok", **figures_of(run, meters, window_s, tail_s))

    def _record(self, **facts: Any) -> Record:
        slot = self._slot
        return {
            "run": slot.key,
            "phase": slot.phase,
            "round": slot.round,
            **self._design.names(slot),
            "idle": slot.idle,
            "window_s": self._window_ns / 1e9,
            "took_s": time.monotonic() - self._began,
            **self._journal.pending.get("before", {}),
            **facts,
        }

    def _set_up(self) -> None:
        if phone := self._rig.phone:
            waiting.recharge(phone, self._settings, self._device)
            self._began = time.monotonic()
            control.set_brightness(phone, self._settings.brightness or USUAL_BRIGHTNESS)
            if self._device.usb_power and control.is_wireless(phone):
                self._rig.cut_power()
        self._rig.set_up()

    def _get_ready(self) -> bool:
        """Rest, verify and check. Returns whether the run is to be made without adb."""
        phone, device, settings = self._rig.phone, self._device, self._settings
        findings = waiting.rest(phone, self._design.rest_ns(self._slot.device), settings.cool_to)
        before: dict[str, Any] = {"verified": self._verify("before"), "fingerprint": self._fingerprint()}
        findings += self._twins(before["fingerprint"])
        unplugged = False
        if phone:
            wireless = control.is_wireless(phone)
            will_unplug = bool(device.unplugged or (device.usb_power and not wireless))
            now = checks.condition_of(phone, will_unplug=will_unplug)
            may_drop = wireless and device.unplugged is None and not device.adb_reverse
            unplugged = will_unplug or (may_drop and not state.battery(phone).plugged)
            first = next(iter(self._earlier(self._slot.variant)), {})
            findings += checks.of_condition(now, settings, device)
            findings += checks.of_battery_saver(now.battery_saver, first.get("battery_saver"))
            before |= {"battery_percent": now.percent, "celsius": now.celsius, "battery_saver": now.battery_saver}
        checks.enforce(findings, settings)
        before |= {"waived": sorted({finding.check for finding in findings})}
        self._journal.intend(before=before | {"started": datetime.now(UTC).isoformat(timespec="seconds")})
        return unplugged

    def _earlier(self, variant: int) -> list[Record]:
        """This device's good runs under a variant, in order."""
        records = self._journal.records
        slots = (s for s in self._design.slots if (s.device, s.variant) == (self._slot.device, variant))
        return [records[slot.key] for slot in slots if records.get(slot.key, {}).get("status") == "ok"]

    def _verify(self, when: str) -> str:
        if (command := self._variant.verify) is None:
            return ""
        passed, answer, said = self._ask(command)
        if not passed:
            wanted = "" if command.expect is None else f"; expected '{command.expect}'"
            raise CommandFailed(
                f"verify failed {when} the run: {said}{wanted}", "Check the variant's set-up and its verify command."
            )
        return answer

    def _ask(self, command: Verify) -> tuple[bool, str, str]:
        """Whether it passes, a digest of its output, and its outcome in words."""
        result = self._rig.shell.run(command)
        passed = result.ok and (command.expect is None or result.out.strip() == command.expect.strip())
        return passed, _digest(result.out.strip()), outcome(command, result)

    def _fingerprint(self) -> str:
        """How every variant's verify command answers now."""
        commands = dict.fromkeys(variant.verify for variant in self._settings.variants if variant.verify)
        return _digest(repr([self._ask(command)[:2] for command in commands]))

    def _twins(self, fingerprint: str) -> list[Finding]:
        mine = self._variant
        return [
            Finding("same_variant", f"verify cannot tell '{mine.name}' from '{other.name}'")
            for number, other in enumerate(self._settings.variants)
            if other.setup != mine.setup and (other.verify or mine.verify)
            if any(record["fingerprint"] == fingerprint for record in self._earlier(number)[-1:])
        ]

    def _replay(self, unplugged: bool) -> Run:
        slot, device, variant, phone = self._slot, self._device, self._variant, self._rig.phone
        speed = self._journal.frozen["devices"][slot.device]["cpu_speeds"][slot.workload]
        switching: AbstractContextManager[None] = nullcontext()
        if phone and device.usb_power and not control.is_wireless(phone):
            run_s = self._window_ns / 1e9 + PULSES_S * bool(device.meter)
            switching = cable.switched(phone, self._rig.cut_power, self._rig.restore_power, run_s)
        self._rig.start_meter()
        with _quietly(by_hand=bool(device.unplugged and not device.usb_power)), switching:
            return replay(
                self._design.trace_for(slot),
                self._journal.run_folder(slot.key),
                device=phone.serial if phone else LOCAL,
                timing=variant.timing,
                scale=variant.scale.model_dump(),
                rate=variant.rate,
                cpu_speed=speed["iterations_per_s"],
                window=f"{self._window_ns}ns",
                pulse=device.meter is not None,
                host=device.host,
                network=device.network,
                unplugged=unplugged,
                adb_reverse=device.adb_reverse,
                scratch=self._design.home / device.scratch if device.scratch else None,
                report=False,
                force=True,
            )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@contextmanager
def _quietly(by_hand: bool) -> Iterator[None]:
    """Hide a replay's progress, unless it tells a person when to pull the cable."""

    def is_shown(record: logging.LogRecord) -> bool:
        return by_hand or record.levelno > logging.INFO

    logger = logging.getLogger("tracemix")
    logger.addFilter(is_shown)
    try:
        yield
    finally:
        logger.removeFilter(is_shown)
