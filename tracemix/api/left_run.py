"""Finishes a run that a kill or a full disk cut short, from the files in its folder."""

from pathlib import Path

from tracemix.api.replay import collectable, finish_run, with_report
from tracemix.api.stress import finish_stress, with_stress_report
from tracemix.api.targets import RESULTS
from tracemix.errors import UserError
from tracemix.replayer.target import ENGINE_RESULT
from tracemix.traces.file import read_trace
from tracemix.traces.outputs import PARTIAL, releasing, remove, take_over
from tracemix.traces.run import WORKLOAD, Run, read_run


def finish_left(folder: Path) -> Run:
    """Harmless on a run that is complete: it only gets its report again."""
    read_run(folder)
    take_over(folder)
    with releasing(folder), collectable(folder):
        for leftover in (*folder.glob("tracemix-scratch-*"), *folder.glob(f"{PARTIAL}*")):
            remove(leftover)
        run = read_run(folder)
        return _stress(run) if run.summary.get("kind") == "stress" else _replay(run)


def _stress(run: Run) -> Run:
    return with_stress_report(finish_stress(run) if run.summary["status"] == "running" else run)


def _replay(run: Run) -> Run:
    results = run.folder / RESULTS
    if run.summary["status"] != "running":
        remove(results)
        return with_report(run, read_trace(run.folder / WORKLOAD))
    if run.summary["device"].get("kind") != "computer" and not (results / ENGINE_RESULT).exists():
        raise UserError(f"The results of {run.folder} are on its phone", "Attach it, and run `tracemix collect` alone.")
    return finish_run(run.folder)
