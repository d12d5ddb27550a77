"""Compares variants under a realistic load: runs or resumes an experiment, and writes its results."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tracemix.analysis.experiment.results import summarise
from tracemix.api.inputs import check_spares_inputs
from tracemix.errors import TracemixError, UserError
from tracemix.experiments.course import expected_s, run_all
from tracemix.experiments.design import Design, load_design
from tracemix.experiments.journal import Journal, open_journal
from tracemix.experiments.outline import outline
from tracemix.experiments.resuming import take_up
from tracemix.experiments.settings import Experiment, Waivers
from tracemix.traces.outputs import PathLike
from tracemix.traces.settings import check_settings, read_yaml

log = logging.getLogger("tracemix")


def experiment(
    file: PathLike | Mapping[str, Any],
    output: PathLike | None = None,
    *,
    waive: Sequence[str] = (),
    dry_run: bool = False,
    pilot_only: bool = False,
    force: bool = False,
) -> dict[str, Any]:
    """Run the experiment in a YAML file or a mapping, into the folder `output`. The same call again resumes it.

    `dry_run` only checks the file and gives the runs and their expected length. `pilot_only` stops before the rounds.
    `force` starts again from nothing.
    """
    design = _load(file, waive)
    if dry_run:
        runs = [{"run": slot.key, **design.names(slot)} for slot in design.slots]
        return {"status": "planned", "runs": runs, "expected_s": expected_s(design, design.slots, {})}
    if output is None:
        raise UserError("The experiment needs a folder for its results", "Name one with -o.")
    check_spares_inputs(output, [None if isinstance(file, Mapping) else file, *design.traces])
    with open_journal(Path(output), force) as journal:
        take_up(design, journal, force)
        try:
            run_all(design, journal, pilot_only=pilot_only)
        except (TracemixError, KeyboardInterrupt):
            if journal.records:
                _write_results(design, journal)
                log.info("Kept %d of %d runs. The same command goes on.", len(journal.records), len(design.slots))
            raise
        return _write_results(design, journal)


def _load(file: PathLike | Mapping[str, Any], waive: Sequence[str]) -> Design:
    if isinstance(file, Mapping):
        given, origin, home = _as_text(file), "The experiment", Path.cwd()
    else:
        given, origin, home = read_yaml(file), str(file), Path(file).absolute().parent
    settings = check_settings(given, Experiment, origin)
    if waive:
        extra = check_settings({"waive": ",".join([waive] if isinstance(waive, str) else waive)}, Waivers, "--waive")
        settings = settings.model_copy(update={"waive": (*settings.waive, *extra.waive)})
    try:
        return load_design(settings, given, home)
    except UserError as error:
        raise UserError(f"{origin}: {error.cause}", error.remedy) from None


def _as_text(value: Any) -> Any:
    """Values as a file gives them, so that the journal can keep them."""
    if isinstance(value, Mapping):
        return {str(key): _as_text(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_as_text(each) for each in value]
    return None if value is None else str(value)


def _write_results(design: Design, journal: Journal) -> dict[str, Any]:
    # Imported late, since matplotlib would delay the first run.
    from tracemix.analysis.experiment.report import write_results

    records = [journal.records[slot.key] for slot in design.slots if slot.key in journal.records]
    return write_results(summarise(outline(design, journal), records), records, journal.folder)
