"""Runs the devices of a stress run side by side: starts them together, merges what they report, passes orders on."""

import logging
import queue
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from tracemix.errors import RunError, TracemixError, UserError
from tracemix.replayer.results import Results
from tracemix.replayer.stress.config import parse_level
from tracemix.replayer.stress.live.state import LiveState
from tracemix.replayer.stress.periods import Period
from tracemix.replayer.stress.schedule import Schedule
from tracemix.replayer.stress.trials import Trials

Event = dict[str, Any]
Emit = Callable[[Event], None]
Orders = queue.Queue[str]

_POLL_S = 0.2

log = logging.getLogger("tracemix")


@dataclass
class Device:
    """`run` blocks for the device's whole run, passes on the engine's events and obeys orders."""

    name: str
    run: Callable[[Emit, Orders], Results]
    orders: Orders = field(default_factory=queue.Queue)
    lead_ns: int | None = None
    started: bool = False
    ended: bool = False
    reported_ns: int = 0
    results: Results = field(default_factory=lambda: Results({}, {}, {}))
    facts: dict[str, Any] = field(default_factory=dict)
    error: BaseException | None = None


class Steering:
    def __init__(self, devices: Sequence[Device], schedule: Schedule, state: LiveState, trials: Trials | None) -> None:
        self.stopped = False
        self._devices, self._schedule, self._state, self._trials = devices, schedule, state, trials
        self._events: queue.Queue[tuple[Device, Event]] = queue.Queue()
        self._partial: dict[int, Period] = {}
        self._going = False

    def run(self) -> None:
        """Returns when every device has ended. Ctrl-C stops them; a second one gives up waiting."""
        for device in self._devices:
            threading.Thread(target=self._run_device, args=[device], daemon=True).start()
        try:
            self._follow()
        except KeyboardInterrupt:
            self.stop()
            with suppress(KeyboardInterrupt):
                self._follow()
            if not self._going:
                raise
        for device in self._devices:
            if device.started and not device.ended:
                device.error = RunError("It had not ended when the command was interrupted again")
        if not any(device.started for device in self._devices):
            errors = (device.error for device in self._devices if device.error)
            raise next(errors, KeyboardInterrupt())

    def stop(self) -> None:
        self.stopped = True
        self._state.phase = "stopping"
        self._order("stop")

    def change(self, text: str) -> None:
        """Set the level that the user typed, from the next whole second on."""
        if self._trials:
            raise UserError("The search for the limit sets the rate", "Stop it, or let it finish.")
        if self._state.phase != "running":
            raise UserError("The run is not going on", "")
        self._order(f"level {self._schedule.level(parse_level(text), 'The level')!r} 0")

    def _order(self, line: str) -> None:
        for device in self._devices:
            device.orders.put(line)

    def _run_device(self, device: Device) -> None:
        try:
            device.results = device.run(lambda event: self._events.put((device, event)), device.orders)
        except BaseException as error:
            device.error = error
        self._events.put((device, {"event": "ended"}))

    def _follow(self) -> None:
        while not all(device.ended for device in self._devices):
            try:
                # With a timeout, since Windows delivers no Ctrl-C to an endless wait.
                self._take(*self._events.get(timeout=_POLL_S))
            except queue.Empty:
                continue

    def _take(self, device: Device, event: Event) -> None:
        match event["event"]:
            case "ready":
                device.lead_ns = event["lead_ns"]
                self._start_if_all_are_ready()
            case "started":
                device.started = self._going
            case "facts":
                device.facts |= event["facts"]
            case "period":
                period = Period.of(event)
                device.reported_ns = period.end_ns
                self._partial.setdefault(period.t_ns, Period()).merge(period)
            case "change":
                self._state.note = f"From {event['t_ns'] // 10**9} s: {event['level']:,g} {self._schedule.unit}."
            case "ended":
                self._end(device)
        if self._trials:
            self._trials.take(device.name, event)
        self._pass_on_whole_periods()
        if self._trials and not self.stopped:
            for line in self._trials.orders({each.name for each in self._devices if not each.ended}):
                self._order(line)

    def _start_if_all_are_ready(self) -> None:
        leads = [device.lead_ns for device in self._devices if device.lead_ns is not None]
        if len(leads) == len(self._devices) and not self.stopped:
            self._going = True
            self._order(f"go {max(leads)}")
            self._state.phase = "running"

    def _end(self, device: Device) -> None:
        device.ended = True
        if not self._going:
            self.stop()
        elif isinstance(device.error, TracemixError) and len(self._devices) > 1:
            log.warning("%s: %s", device.name, device.error)

    def _pass_on_whole_periods(self) -> None:
        for t_ns in sorted(self._partial):
            if any(not device.ended and device.reported_ns <= t_ns for device in self._devices):
                return
            period = self._partial.pop(t_ns)
            if period.dur_ns * 10 > self._schedule.config.interval_ns:
                self._state.add(period)
            if self._trials:
                self._trials.add(period)
