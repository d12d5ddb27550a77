"""Records apps on a phone, and collects recordings that went on without the cable."""

import contextlib
import logging
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from wakepy import keep

from tracemix.api import options
from tracemix.device.control import drop_link
from tracemix.device.jobs import Job
from tracemix.device.link import PhoneLost
from tracemix.device.phone import Phone, open_phone
from tracemix.errors import RunError, UserError
from tracemix.recorder.phone.assemble import NO_CAPTURE, assemble
from tracemix.recorder.phone.live import follow
from tracemix.recorder.phone.probes import Offer
from tracemix.recorder.phone.raw import CAPTURE, FRIDA, Setup, is_raw_folder
from tracemix.recorder.phone.session import LONGEST_NS, Recording, begin, set_up
from tracemix.replayer.phone.speed import cpu_speed
from tracemix.traces.events import with_sequences
from tracemix.traces.file import check_trace_output, write_trace
from tracemix.traces.labels import anonymise
from tracemix.traces.outputs import PathLike, check_output_folder, output_folder, releasing
from tracemix.traces.room import TooLarge
from tracemix.traces.table import FILE_KINDS, NET_KINDS, Trace
from tracemix.traces.totals import totals
from tracemix.traces.units import format_duration

log = logging.getLogger("tracemix")

_PHONE_STORAGE = ("/sdcard/", "/storage/", "/data/local/tmp/")


def record_phone(
    packages: Sequence[str] = (),
    *,
    output: PathLike | None = None,
    force: bool = False,
    device: str | None = None,
    duration: str | float | None = None,
    whole_phone: bool = False,
    launch: bool = False,
    frida: bool = False,
    unplugged: bool = False,
    include_services: bool = False,
    capture: PathLike | None = None,
    keep_names: bool = False,
    keep_raw: bool = False,
) -> Trace | dict[str, Any]:
    """Record apps, or the `whole_phone`, for `duration` or until Ctrl-C.

    An `unplugged` recording returns a summary as soon as it runs; `collect` makes its trace. `capture` is a
    packet capture on this computer or on the phone, which is read when the recording ends.
    """
    setup = Setup(list(dict.fromkeys(packages)), _duration_ns(duration), unplugged, include_services, frida=frida)
    _check_options(setup, whole_phone, launch=launch, has_output=output is not None)
    target = None if output is None else check_trace_output(output, force).absolute()
    raw = None if target is None else _checked_raw_folder(target, force)
    details = {
        "output": None if target is None else str(target),
        "force": force,
        "keep_names": keep_names,
        "keep_raw": keep_raw and target is not None,
        "capture": None if capture is None else _capture_path(Path(capture)),
    }
    with open_phone(device) as phone, contextlib.ExitStack() as held, contextlib.ExitStack() as hooks:
        set_up(phone, setup)
        _measure_speed(phone, setup)
        job = phone.jobs.add("record", details, detached=unplugged)
        with _dropped_on_failure(phone, job, setup):
            raw = output_folder(raw or job.folder / "raw", force)
            held.enter_context(releasing(raw))
            job.update(raw=str(raw))
            recording = begin(phone, setup, raw, _offer(frida, capture is not None))
            for package in setup.packages if launch else ():
                recording.launch(package)
            for number, package in enumerate(setup.packages if frida else ()):
                hooks.callback(_attach_frida(phone, package, recording.folder / FRIDA / str(number)).stop)
        if unplugged:
            drop_link(phone)
            return {"output": str(target), "unplugged": True, "duration_s": (setup.duration_ns or 0) / 1e9}
        try:
            _attend(recording)
            recording.end()
            hooks.close()
        except PhoneLost:
            hooks.close()
            job.update(force=True)
            log.warning("The phone was disconnected. Plug it in and run `tracemix collect` to get the rest.")
            return _trace_of(recording.folder, job, target, force)
        return _finish(recording, job, target, force)


def collect_recording(phone: Phone, job: Job, *, output: PathLike | None = None, force: bool = False) -> dict[str, Any]:
    """End a recording that an earlier command began, and write its trace."""
    if output is None and job.details["output"] is None:
        raise UserError("the recording has no name for its trace", "Pass -o TRACE")
    force = force or (output is None and job.details["force"])
    target = check_trace_output(output or job.details["output"], force)
    raw = Path(job.details.get("raw", job.folder))
    if not is_raw_folder(raw):
        raise UserError(f"the recording's folder {raw} is gone", "Drop the recording with `tracemix collect --discard`")
    recording = Recording(phone, raw)
    recording.end()
    return summary_of(_finish(recording, job, target, force))


def discard_recording(phone: Phone, job: Job) -> None:
    """End a recording that an earlier command began, and remove all of it."""
    # The sampler ends once its folder is gone. The journal keeps this for later if the phone is not there.
    for remote in job.details.get("remote", ()):
        phone.changes.temporary(remote)
    if "raw" in job.details:
        shutil.rmtree(job.details["raw"], ignore_errors=True)
    job.finish()


def summary_of(trace: Trace) -> dict[str, Any]:
    figures = {"actions": len(trace), "duration_s": trace.meta.duration_ns / 1e9, "totals": totals(trace)}
    return {"output": trace.path and str(trace.path), **figures, "notes": trace.meta.notes, **trace.meta.details}


def _duration_ns(duration: str | float | None) -> int | None:
    if duration is None:
        return None
    duration_ns = options.duration_ns("duration", duration)
    if not 10**9 <= duration_ns <= LONGEST_NS:
        raise UserError(f"a recording cannot last {format_duration(duration_ns)}", "Choose from 1 s to 7 days")
    return duration_ns


def _check_options(setup: Setup, whole_phone: bool, *, launch: bool, has_output: bool) -> None:
    if bool(setup.packages) == whole_phone:
        raise UserError(
            "both apps and --all are given" if whole_phone else "there is nothing to record",
            "Name an app's package, or pass --all for the whole phone, or give a command after --",
        )
    if whole_phone and (setup.frida or launch):
        raise UserError(f"--{'frida' if setup.frida else 'launch'} needs an app", "Name its package instead of --all")
    if setup.unplugged and setup.frida:
        raise UserError("--frida needs the cable", "Leave out --frida or --unplugged")
    if setup.unplugged and (setup.duration_ns is None or not has_output):
        raise UserError("an unplugged recording needs a duration and an output", "Pass them, as in --duration 8h -o T")


def _checked_raw_folder(target: Path, force: bool) -> Path:
    raw = target.with_name(f"{target.name}.raw")
    if is_raw_folder(raw) and not force:
        raise UserError(
            f"{raw} holds an earlier recording",
            "Make its trace with `tracemix collect` or `tracemix import`, or pass --force to replace it",
        )
    return check_output_folder(raw, force)


def _capture_path(path: Path) -> str:
    return path.as_posix() if path.as_posix().startswith(_PHONE_STORAGE) else str(path.absolute())


def _measure_speed(phone: Phone, setup: Setup) -> None:
    try:
        setup.cpu_speed = cpu_speed(phone)
    except PhoneLost:
        raise
    except (RunError, UserError) as error:
        log.warning("%s", error)
        setup.notes.append("The phone's CPU speed could not be measured, so a replay takes its target's.")


def _offer(frida: bool, has_capture: bool) -> Offer:
    offer = Offer()
    if has_capture:
        offer.promise(" ".join(NET_KINDS), "exact", "the capture")
    if frida:
        offer.promise(" ".join(("cpu", *FILE_KINDS, *NET_KINDS)), "exact", "Frida")
        offer.promise("location sensor ble_scan nfc", "exact", "Frida, if its Java bridge works here")
    return offer


def _attach_frida(phone: Phone, package: str, folder: Path) -> Any:
    from tracemix.recorder.phone.frida import start_frida

    folder.mkdir(parents=True)
    return start_frida(phone.serial, package, folder)


@contextlib.contextmanager
def _dropped_on_failure(phone: Phone, job: Job, setup: Setup) -> Iterator[None]:
    job.update(remote=[setup.remote, setup.remote_perfetto])
    try:
        yield
    except BaseException:
        discard_recording(phone, job)
        raise


def _attend(recording: Recording) -> None:
    duration_ns = recording.setup.duration_ns
    log.info("Recording%s. Ctrl-C ends it.", f" for {format_duration(duration_ns)}" if duration_ns else "")
    with contextlib.suppress(KeyboardInterrupt), keep.running(on_fail="pass"):
        follow(recording)


def _finish(recording: Recording, job: Job, target: Path | None, force: bool) -> Trace:
    has_capture = _fetch_capture(recording, job.details["capture"])
    trace = _trace_of(recording.folder, job, target, force)
    recording.remove_from_phone()
    if target and (not has_capture or any(note.startswith(NO_CAPTURE) for note in trace.meta.notes)):
        log.warning("To add a capture later: tracemix import %s CAPTURE -o TRACE", recording.folder)
    elif not job.details["keep_raw"]:
        shutil.rmtree(recording.folder)
    job.finish()
    return trace


def _fetch_capture(recording: Recording, path: str | None) -> bool:
    if path is None:
        return True
    copy = recording.folder / CAPTURE
    if Path(path).is_file():
        shutil.copyfile(path, copy)
    elif path.startswith(_PHONE_STORAGE) and recording.phone.exists(path):
        recording.phone.save_output(["cat", path], copy)
    else:
        log.warning("There is no capture at %s.", path)
    return copy.exists()


def _trace_of(raw: Path, job: Job, target: Path | None, force: bool) -> Trace:
    try:
        trace = assemble(raw).trace
    except TooLarge:
        log.warning("The recording is kept in %s. Free some memory and run `tracemix collect`.", raw)
        raise
    trace = with_sequences(trace if job.details["keep_names"] else anonymise(trace))
    return trace if target is None else write_trace(trace, target, force)
