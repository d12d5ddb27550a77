"""Taking up a folder: winding up what a crash left, and making sure that it is still the same experiment."""

import logging
import platform
from contextlib import suppress
from pathlib import Path
from typing import Any

from tracemix.analysis.experiment.measures import MEASURED
from tracemix.api.collect import collect
from tracemix.api.targets import LOCAL, Placement, open_target
from tracemix.device.phone import open_phone
from tracemix.errors import TracemixError, UserError
from tracemix.experiments import waiting
from tracemix.experiments.cable import await_phone
from tracemix.experiments.design import Design
from tracemix.experiments.journal import Journal
from tracemix.experiments.rig import Rig, require_same
from tracemix.experiments.schedule import Slot
from tracemix.experiments.settings import Experiment
from tracemix.experiments.trial import Trial
from tracemix.replayer.phone.run import PhoneRun
from tracemix.replayer.speed import reference_speed
from tracemix.traces.run import read_run
from tracemix.traces.settings import check_settings

log = logging.getLogger("tracemix")


def take_up(design: Design, journal: Journal, force: bool) -> None:
    """Afterwards the journal holds this experiment, with nothing in progress."""
    changed = _changes(design, journal)
    if journal.pending:
        try:
            _recover(design, journal, is_same=not changed)
        except TracemixError as error:
            if not force:
                raise
            log.warning("The earlier experiment was not wound up: %s", error)
    measured = [record["round"] for record in journal.records.values() if record["phase"] == MEASURED]
    if force or (changed and not measured):
        journal.clear()
    elif changed:
        raise UserError(
            f"{journal.folder} holds runs of this experiment with other {' and '.join(changed)}",
            "Undo the change to go on, or start again with --force or another output.",
        )
    elif measured and design.settings.repetitions < journal.frozen["repetitions"][-1]:
        raise UserError(
            f"repetitions: the experiment was begun with {journal.frozen['repetitions'][-1]}",
            "They can be raised, but not lowered once results have been seen.",
        )
    earlier = journal.frozen.get("repetitions", []) if measured else []
    if any(slot.key not in journal.records for slot in design.slots):
        journal.freeze(devices=[_device(design, journal, number) for number in range(len(design.settings.devices))])
    journal.freeze(
        given=design.given,
        home=str(design.home),
        lasting=design.settings.lasting(),
        hashes=design.hashes,
        repetitions=sorted({*earlier, design.settings.repetitions}),
        waive=sorted({*journal.frozen.get("waive", ()), *design.settings.waive}),
    )


def _changes(design: Design, journal: Journal) -> list[str]:
    if "lasting" not in journal.frozen:
        return ["settings"] if journal.frozen else []
    keys = [key for key, value in design.settings.lasting().items() if journal.frozen["lasting"].get(key) != value]
    return keys or (["content in its workloads"] if journal.frozen["hashes"] != design.hashes else [])


def _recover(design: Design, journal: Journal, is_same: bool) -> None:
    slot = Slot(**journal.pending["slot"])
    settings = design.settings if is_same else check_settings(journal.frozen["given"], Experiment, "The earlier file")
    rig = Rig(settings, design.home if is_same else Path(journal.frozen["home"]), journal, slot)
    log.info("Winding up the run %s, which an earlier command left.", slot.key)
    with rig.held():
        if is_same and slot.key not in journal.records and "before" in journal.pending:
            with suppress(TracemixError):
                _salvage(design, journal, slot, rig)
        rig.wind_up()


def _salvage(design: Design, journal: Journal, slot: Slot, rig: Rig) -> None:
    """Keep a run that reached its end unharmed. Any other is repeated: the crash may be what spoilt it."""
    if rig.phone and rig.has_job():
        if not PhoneRun(rig.phone, rig.phone.jobs.waiting()[0]).on_phone.status().has_ended:
            return
        collect(device=rig.phone.serial)
    run = read_run(rig.run_folder)
    if run.ok:
        record = Trial(design, journal, slot, rig).conclude(run)
        if record["status"] == "ok" and "log_joules" not in record["missing"]:
            journal.keep(slot.key, {**record, "took_s": None})
            log.info("It had finished, and is kept.")


def _device(design: Design, journal: Journal, number: int) -> dict[str, Any]:
    """Which device it is, and its CPU reference speeds, taken once and before any variant is set up."""
    device = design.settings.devices[number]
    known: dict[str, Any] = journal.frozen["devices"][number] if "devices" in journal.frozen else {}
    serial, identity = LOCAL, platform.node()
    if device.is_local and design.settings.cool_to is not None:
        waiting.temperature(None)
    if not device.is_local:
        if known:
            await_phone(device.serial or known["serial"])
        with open_phone(device.serial or known.get("serial")) as phone:
            serial, identity = phone.serial, phone.folder.name
            if phone.jobs.waiting():
                raise UserError("The phone holds results that were not fetched", "Run `tracemix collect` first.")
    if known:
        require_same(design.settings.device_names[number], known, identity)
    else:
        with open_target(Placement(serial), journal.folder) as target:
            known = {"cpu_speeds": [reference_speed(trace.meta, target, device.cpu_speed) for trace in design.traces]}
    return {**known, "serial": serial, "identity": identity}
