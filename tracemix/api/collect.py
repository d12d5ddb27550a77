"""Fetches runs and recordings that a phone still holds, and finishes runs that their command left."""

import logging
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from tracemix.api.left_run import finish_left
from tracemix.api.phone_target import end_recording, raw_recording
from tracemix.api.replay import finish_run
from tracemix.api.targets import RESULTS
from tracemix.device.jobs import Job
from tracemix.device.phone import Phone, open_phone
from tracemix.errors import RunError, TracemixError, UserError
from tracemix.remote_host.client import HostClient
from tracemix.replayer.drive import keep_host_report
from tracemix.replayer.phone import run as phone_run
from tracemix.replayer.phone.app import Status
from tracemix.replayer.phone.run import PhoneRun
from tracemix.replayer.results import STEP_ROWS
from tracemix.traces.outputs import PathLike, output_folder, releasing, take_over
from tracemix.traces.run import SUMMARY, read_run
from tracemix.traces.units import format_duration

log = logging.getLogger("tracemix")


def collect(
    run: PathLike | None = None,
    *,
    device: str | None = None,
    output: PathLike | None = None,
    force: bool = False,
    discard: bool = False,
) -> dict[str, Any]:
    """Fetch what the phone holds, and put its settings back. Returns {"collected": [...], "discarded": [...]}.

    Each result goes where its own command named. With `output`, only the oldest is fetched, and goes there.
    With `run`, no phone is used: that folder's run, which a kill or a full disk cut short, is finished in place.
    """
    if run is not None:
        if device or output is not None or discard:
            raise UserError(f"{run} is finished in place, without a phone", "Leave out --device, -o and --discard.")
        return {"collected": [{"kind": "run", "output": str(run), **finish_left(Path(run)).summary}], "discarded": []}
    if discard and output is not None:
        raise UserError("--discard writes nothing, so it takes no -o", "Leave one of them out.")
    with open_phone(device, while_busy=True) as phone:
        jobs = phone.jobs.waiting()
        if discard:
            return {"collected": [], "discarded": [_discard(phone, job) for job in jobs]}
        chosen = jobs if output is None else jobs[:1]
        return {"collected": [_collect(phone, job, output, force) for job in chosen], "discarded": []}


def _collect(phone: Phone, job: Job, output: PathLike | None, force: bool) -> dict[str, Any]:
    if job.kind == phone_run.KIND:
        return {"kind": "run", **_collect_run(PhoneRun(phone, job), output, force)}
    from tracemix.api.record_phone import collect_recording

    return {"kind": "recording", **collect_recording(phone, job, output=output, force=force)}


def _collect_run(run: PhoneRun, output: PathLike | None, force: bool) -> dict[str, Any]:
    status = run.on_phone.status()
    if status.state == "waiting":
        raise UserError("The run still waits for the cable to be pulled", "Unplug the phone, or pass --discard.")
    if not status.has_ended:
        left = format_duration(max(0.0, run.seconds_left() or 0) * 1e9)
        log.info("The run has about %s to go. Waiting for it; Ctrl-C leaves it running.", left)
        run.note(phone_run.EARLY_LINK)
        status = run.await_end(threading.Event())
    folder = Path(output or run.job.details["output"])
    with releasing(folder):
        if not run.is_kept_in(folder / RESULTS):
            run.copy_folder_to(output_folder(folder, force))
        take_over(folder)
        return _fetch_run(run, status, folder)


def _fetch_run(run: PhoneRun, status: Status, folder: Path) -> dict[str, Any]:
    has_recording = raw_recording(run).exists()
    if has_recording and not run.job.detached:
        run.note("The recording from outside ended with its command, so the run has none.")
    run.fetch(status, folder / RESULTS)
    if has_recording and run.job.detached:
        end_recording(run, folder / RESULTS)
    if host := run.job.details["host"]:
        keep_host_report(HostClient(**host), run.job.details["host_run"], folder / RESULTS)
    run.close()
    if not (folder / RESULTS / STEP_ROWS).exists():
        if (folder.parent / SUMMARY).exists() and read_run(folder.parent).summary["status"] == "running":
            raise RunError("This phone's part of the run is fetched", f"Finish it: tracemix collect {folder.parent}")
        raise RunError("A stress run needs its live link to the end", f"The engine's files are in {folder / RESULTS}.")
    return {"output": str(folder), **finish_run(folder).summary}


def _discard(phone: Phone, job: Job) -> dict[str, Any]:
    if job.kind != phone_run.KIND:
        from tracemix.api.record_phone import discard_recording

        discard_recording(phone, job)
        return {"kind": "recording", "output": job.details["output"]}
    if host := job.details["host"]:
        with suppress(TracemixError):
            HostClient(**host).forget(job.details["host_run"])
    PhoneRun(phone, job).close()
    return {"kind": "run", "output": job.details["output"]}
