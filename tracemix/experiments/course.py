"""The course of an experiment: one run after another until all are made, saying what is to come."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from statistics import median

from tracemix.analysis.experiment.measures import MEASURED, MEASURES, PILOT
from tracemix.analysis.experiment.results import pilot_forecast
from tracemix.analysis.experiment.tables import pilot_lines
from tracemix.errors import RunError
from tracemix.experiments.design import Design
from tracemix.experiments.journal import Journal, Record
from tracemix.experiments.outline import outline
from tracemix.experiments.rig import Rig
from tracemix.experiments.schedule import Slot
from tracemix.experiments.trial import Trial
from tracemix.replayer.drive import computer_awake
from tracemix.replayer.phone import launch
from tracemix.replayer.target import PULSES_S
from tracemix.traces.units import format_duration

log = logging.getLogger("tracemix")

MOST_FAILURES_IN_A_ROW = 5
# Guesses, until the first runs have been timed.
_LOCAL_EXTRA_S, _PHONE_EXTRA_S, _REBOOT_S = 1.0, 10.0, 60.0


def expected_s(design: Design, slots: Sequence[Slot], records: dict[str, Record]) -> float:
    """How long `slots` will take, without cooling and recharging."""
    timed: dict[tuple[int, int, int], list[float]] = {}
    for slot in design.slots:
        if took_s := records.get(slot.key, {}).get("took_s"):
            timed.setdefault((slot.device, slot.workload, slot.variant), []).append(took_s)
    typical = {key: median(times) for key, times in timed.items()}

    def guess(slot: Slot) -> float:
        device = design.settings.devices[slot.device]
        extra_s = _LOCAL_EXTRA_S if device.is_local else _PHONE_EXTRA_S + launch.SETTLE_S + launch.MARGIN_S
        extra_s += PULSES_S * bool(device.meter) + 2 * _REBOOT_S * design.settings.variants[slot.variant].reboot
        return (design.window_ns(slot.device, slot.workload) + design.rest_ns(slot.device)) / 1e9 + extra_s

    return sum(typical.get((slot.device, slot.workload, slot.variant)) or guess(slot) for slot in slots)


def run_all(design: Design, journal: Journal, *, pilot_only: bool) -> None:
    left = [slot for slot in design.slots if slot.key not in journal.records]
    total, failures, forecast = len(design.slots), 0, False
    length_s = expected_s(design, left, journal.records)
    if left:
        which = f"{total} runs" if len(left) == total else f"Resuming with {len(left)} of {total} runs to go"
        log.info("%s. Expected length: %s.", which, format_duration(length_s * 1e9))
    with computer_awake(round(length_s * 1e9)):
        for index, slot in enumerate(left):
            if slot.phase == MEASURED and not forecast:
                forecast = True
                _forecast(design, journal, left[index:])
            if slot.phase == MEASURED and pilot_only:
                return
            record = _run(design, journal, slot)
            log.info("[%d/%d] %s", len(journal.records), total, _progress(design, record))
            failures = 0 if record["status"] == "ok" else failures + 1
            if failures >= MOST_FAILURES_IN_A_ROW:
                raise RunError(
                    f"{failures} runs in a row were left out; the last: {record['reason']}", record["remedy"]
                )


def _run(design: Design, journal: Journal, slot: Slot) -> Record:
    rig = Rig(design.settings, design.home, journal, slot)
    with rig.held():
        if rig.run_folder.exists():
            shutil.rmtree(rig.run_folder)
        journal.intend(slot=asdict(slot), output=str(rig.run_folder))
        try:
            record = Trial(design, journal, slot, rig).make()
            if slot.phase != MEASURED:
                _require_usable(design, record)
            journal.keep(slot.key, record)
        finally:
            try:
                rig.wind_up()
            except KeyboardInterrupt:
                log.info("Tearing down first. Ctrl-C again leaves that to the next command.")
                rig.wind_up()
                raise
    return record


def _require_usable(design: Design, record: Record) -> None:
    """What goes wrong before the first round would go wrong all night."""
    which = f"A {record['phase']} run of '{record['variant']}'"
    if record["status"] != "ok":
        raise RunError(f"{which} cannot be used: {record['reason']}", record["remedy"])
    if record["overrun"]:
        raise RunError(
            f"{which} overran: its work ended at {record['finished_s']:.1f} s, too late for a window of "
            f"{record['window_s']:g} s with its tail",
            "Set a longer `window`.",
        )
    for name, reason in record["missing"].items():
        if name in (design.settings.measures or ("log_joules", "estimate_joules")):
            raise RunError(f"{which} gave no {name}: {reason}")


def _forecast(design: Design, journal: Journal, left: Sequence[Slot]) -> None:
    records = [record for record in journal.records.values() if record["phase"] == PILOT]
    for line in pilot_lines(pilot_forecast(outline(design, journal), records)):
        log.info("%s", line)
    if journal.records:
        log.info("The rounds will take about %s.", format_duration(expected_s(design, left, journal.records) * 1e9))


def _progress(design: Design, record: Record) -> str:
    settings = design.settings
    several = {"device": settings.devices[1:], "workload": settings.workloads[1:], "variant": True}
    phase = "round" if record["phase"] == MEASURED else record["phase"]
    where = ", ".join([f"{phase} {record['round']}", *(record[key] for key, shown in several.items() if shown)])
    if record["status"] != "ok":
        return f"{where}: LEFT OUT, {record['reason']}"
    values = record["values"]
    shown = [f"{each.title} {each.format(values[name])}" for name, each in MEASURES.items() if name in values]
    return f"{where}: {', '.join(shown[:3])}" + (" (overran)" if record["overrun"] else "")
