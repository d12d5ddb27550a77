"""Bringing a device to the same state before each run: recharged, rested and cool."""

import logging
import time
from typing import Any

import psutil

from tracemix.device import state
from tracemix.device.phone import Phone
from tracemix.errors import UserError
from tracemix.experiments.checks import Finding
from tracemix.experiments.settings import Device, Experiment
from tracemix.traces.units import format_duration

log = logging.getLogger("tracemix")

POLL_S = 10.0
PATIENCE_S = 1800.0
_RECHARGE_BELOW = 0.3  # where the experiment can switch the charger itself


def recharge(phone: Phone, settings: Experiment, device: Device) -> None:
    """Pause while the battery is low. A charger that brings no gain for `PATIENCE_S` is given up on."""
    below = settings.recharge_below if settings.recharge_below is not None else _RECHARGE_BELOW * bool(device.usb_power)
    first = state.battery(phone)
    if device.bypassed_battery or first.percent is None or first.percent / 100 >= below:
        return
    by_hand = not first.plugged and not device.usb_power
    log.info(
        "The battery is at %.0f%%. Pausing until it has %.0f%%.%s",
        first.percent,
        100 * settings.recharge_to,
        " Plug the phone in." * by_hand,
    )
    level, gained_at = first.percent, time.monotonic()
    while level / 100 < settings.recharge_to and time.monotonic() - gained_at < PATIENCE_S:
        time.sleep(POLL_S)
        now = state.battery(phone)
        if (now.percent or 0) > level or (by_hand and not now.plugged):
            level, gained_at = now.percent or level, time.monotonic()
    if by_hand:
        log.info("Unplug the phone to go on.")
        while state.battery(phone).plugged:
            time.sleep(POLL_S)


def rest(phone: Phone | None, rest_ns: int, cool_to: float | None) -> list[Finding]:
    time.sleep(rest_ns / 1e9)
    if cool_to is None or (celsius := temperature(phone)) <= cool_to:
        return []
    log.info("Cooling from %g °C to %g °C.", celsius, cool_to)
    deadline = time.monotonic() + PATIENCE_S
    while (celsius := temperature(phone)) > cool_to:
        if time.monotonic() > deadline:
            waited = format_duration(PATIENCE_S * 1e9)
            return [Finding("hot", f"the device is at {celsius:g} °C after {waited} of cooling to {cool_to:g} °C")]
        time.sleep(POLL_S)
    return []


def temperature(phone: Phone | None) -> float:
    """A phone's battery, or a computer's hottest sensor."""
    if phone:
        celsius = state.battery(phone).celsius
    else:
        chips: dict[str, list[Any]] = getattr(psutil, "sensors_temperatures", dict)()
        celsius = max((sensor.current for sensors in chips.values() for sensor in sensors), default=None)
    if celsius is None:
        raise UserError("cool_to: the device reports no temperature", "Use `rest` instead.")
    return celsius
