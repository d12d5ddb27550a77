"""Replays a trace on a phone or on this computer."""

import logging
import platform
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from tracemix.api.inputs import TraceLike, check_spares_inputs, load_cited
from tracemix.api.options import RateFactor, RunOptions
from tracemix.api.targets import RESULTS, Placement, observed_between, open_target
from tracemix.errors import RunError, UserError
from tracemix.replayer.drive import drive, hosted, job_for
from tracemix.replayer.plan import Plan, make_plan
from tracemix.replayer.plan_file import PLAN_VERSION
from tracemix.replayer.rehearsal import rehearsal_entries
from tracemix.replayer.results import STEP_ROWS, conclude, read_results
from tracemix.replayer.speed import reference_speed
from tracemix.replayer.target import PULSE_NS, Target
from tracemix.replayer.workload import Timing
from tracemix.traces.file import read_trace, trace_hash, write_trace
from tracemix.traces.outputs import PathLike, check_output_folder, output_folder, releasing, remove
from tracemix.traces.run import OBSERVED, REPLAYED, WORKLOAD, Run, read_run, write_run
from tracemix.traces.scaling import Scale, parse_scale
from tracemix.traces.settings import AnyCase, Duration, check_settings
from tracemix.traces.table import Trace
from tracemix.traces.units import counted, format_duration

log = logging.getLogger("tracemix")


class _Options(RunOptions):
    timing: Annotated[Timing, AnyCase]
    rate: RateFactor
    window: Duration = 0


def replay(
    trace: TraceLike,
    output: PathLike,
    *,
    device: str | None = None,
    timing: str = "anchored",
    scale: str | Mapping[str, float] | None = None,
    rate: float | str = 1.0,
    cpu: str = "work",
    cpu_speed: float | str | None = None,
    window: str | None = None,
    pulse: bool = False,
    record: bool = False,
    host: str | None = None,
    network: str | None = None,
    unplugged: bool = False,
    adb_reverse: bool = False,
    scratch: PathLike | None = None,
    report: bool = True,
    force: bool = False,
) -> Run:
    """Replay `trace` and write the run into the folder `output`. `device` is a phone's serial or "local".

    A run with failures, or one that Ctrl-C stopped, is returned like any other: look at `Run.ok`. The run lasts at
    least `window`, such as "90s". `pulse` marks both ends with a burst of load, for aligning an outside meter.
    """
    given = {"timing": timing, "cpu": cpu, "rate": rate, "window": window, "network": network, "cpu_speed": cpu_speed}
    options, factors = check_settings(given, _Options, "replay"), parse_scale(scale)
    folder = check_output_folder(output, force)
    recorded = load_cited(trace)
    if not recorded.meta.duration_ns and not len(recorded):
        raise UserError("The trace is empty", "Record or mix one with actions or a duration.")
    check_spares_inputs(folder, [recorded])
    placement = Placement(
        device, host, options.network, unplugged, adb_reverse, record, Path(scratch) if scratch else None
    )
    with releasing(folder):
        run, finished = _drive(recorded, folder, placement, options, factors, pulse=pulse, report=report, force=force)
        with collectable(folder):
            return finish_run(folder) if finished else run


def _drive(
    recorded: Trace,
    folder: Path,
    placement: Placement,
    options: _Options,
    factors: Scale,
    *,
    pulse: bool,
    report: bool,
    force: bool,
) -> tuple[Run, bool]:
    """The run as it began, and whether its engine has ended."""
    with open_target(placement, folder) as target:
        plan = make_plan(recorded, options.timing, factors, options.rate, options.window)
        target.prepare(plan.needs)
        settings = {
            **options.model_dump(include={"timing", "cpu", "rate", "network"}),
            "scale": factors.model_dump(),
            "window_s": options.window / 1e9 or None,
            "pulse": pulse,
            "record": placement.record,
            "unplugged": placement.unplugged,
            "adb_reverse": placement.adb_reverse,
            "own_host": placement.host is None,
            "report": report,
        }
        summary = _summary(recorded, plan, target, settings, options.cpu_speed)
        work = {"iterations_per_s": summary["cpu_speed"]["iterations_per_s"], "cpu": options.cpu}
        entries = {**plan.entries, **work, **({"pulse_ns": PULSE_NS} if pulse else {})}
        entries |= {f"rehearsal.{name}": value for name, value in {**rehearsal_entries(), **work}.items()}
        with hosted(target, plan.script) as hosting:
            results = output_folder(folder, force) / RESULTS
            try:
                results.mkdir()
                write_trace(plan.workload, folder / WORKLOAD)
                np.save(results / STEP_ROWS, plan.rows)
                run = write_run(folder, summary)
            except BaseException:
                discard(folder)
                raise
            log.info("Replaying %s, %s.", counted(len(recorded), "action"), format_duration(plan.needs.duration_ns))
            job = job_for(entries, plan.script, hosting, results)
            try:
                with collectable(folder):
                    return run, drive(target, job, plan.needs.duration_ns)
            except UserError:
                discard(folder)
                raise


def _summary(
    recorded: Trace, plan: Plan, target: Target, settings: dict[str, Any], frozen_speed: float | None
) -> dict[str, Any]:
    """run.json as far as it is known before the run."""
    return {
        **opening_summary(recorded, settings),
        "device": target.describe(),
        "cpu_speed": reference_speed(recorded.meta, target, frozen_speed),
        "checks": [],
        "network": {"padding_bytes": plan.padding_bytes},
        "notes": plan.workload.meta.notes[len(recorded.meta.notes) :],
    }


def opening_summary(recorded: Trace, settings: dict[str, Any]) -> dict[str, Any]:
    """What run.json says of any run, a replay or a stress run."""
    return {
        "status": "running",
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "workload": {
            "name": recorded.path.stem if recorded.path else "trace",
            "sha256": trace_hash(recorded),
            "actions": len(recorded),
            "duration_s": recorded.meta.duration_ns / 1e9,
        },
        "settings": settings,
        "versions": {"tracemix": version("tracemix"), "plan": PLAN_VERSION, "python": platform.python_version()},
    }


def finish_run(folder: Path) -> Run:
    """Complete a run whose engine has ended, from the files in its folder alone."""
    results = folder / RESULTS
    left = read_results(results)
    if failure := left.failure_to_start():
        discard(folder)
        raise failure
    workload = read_trace(folder / WORKLOAD)
    replayed, summary = conclude(results, read_run(folder).summary, workload)
    write_trace(replayed, folder / REPLAYED)
    if "zero_ns" in left.engine:
        observed = observed_between(results, replayed, left.engine["prepared_ns"], left.engine["zero_ns"])
        if observed is not None:
            write_trace(observed, folder / OBSERVED)
    run = write_run(folder, summary)
    shutil.rmtree(results)
    return with_report(run, workload)


def with_report(run: Run, workload: Trace) -> Run:
    if not run.summary["settings"]["report"]:
        return run
    # Imported late: matplotlib would delay time zero by most of a second.
    from tracemix.analysis.run_report import write_run_report

    return write_run(run.folder, {**run.summary, "fidelity": write_run_report(run, workload)})


@contextmanager
def collectable(folder: Path) -> Iterator[None]:
    """Where the disk fails a run that has begun, say how to finish it."""
    try:
        yield
    except OSError as error:
        remedy = f"What was done is kept. Free some space, then run: tracemix collect {folder}"
        raise RunError(f"{error.filename or folder}: {error.strerror or error}", remedy) from None


def discard(folder: Path) -> None:
    """Remove a run that never reached time zero, so that the same command can be given again."""
    for entry in folder.iterdir():
        remove(entry)
    if not folder.is_symlink() and folder.resolve() != Path.cwd():
        folder.rmdir()
