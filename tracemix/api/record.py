"""Records a program on this computer, or hands over to the recorder for phones."""

import os
import sys
import threading
from collections.abc import Sequence
from typing import Any

from tracemix.api.options import duration_ns
from tracemix.errors import UserError
from tracemix.recorder.local import record_program
from tracemix.replayer.speed import measure_local
from tracemix.traces.events import with_sequences
from tracemix.traces.file import check_trace_output, write_recording
from tracemix.traces.labels import anonymise
from tracemix.traces.outputs import PathLike
from tracemix.traces.table import Trace


def record(
    target: str | Sequence[PathLike] = (),
    *,
    output: PathLike | None = None,
    force: bool = False,
    keep_names: bool = False,
    duration: str | float | None = None,
    packages: Sequence[str] = (),
    **phone_options: Any,
) -> Any:
    """Record a command, given as a list of words, or an app on a phone, given as its package name. Returns the trace.

    A command runs until it ends or for `duration`; its exit code is `trace.meta.details["exit_code"]`. For several apps
    give `packages`. The other options are those of `record_phone`, which returns a summary for an unplugged recording.
    """
    if isinstance(target, str) or not target:
        from tracemix.api.record_phone import record_phone

        apps = [target, *packages] if isinstance(target, str) else packages
        common: dict[str, Any] = {"output": output, "force": force, "keep_names": keep_names, "duration": duration}
        return record_phone(apps, **common, **phone_options)
    if packages or phone_options:
        wrong = "packages" if packages else next(iter(phone_options))
        raise UserError(f"'{wrong}' is not an option for recording a command", "Leave it out, or name an app.")
    if output is not None:
        check_trace_output(output, force)
    rescue = [sys.executable, "-P", "-m", "tracemix.api.rescue", os.fspath(output or ""), "keep names" * keep_names]
    trace = finished(_record_command([os.fspath(word) for word in target], duration, rescue), keep_names)
    return trace if output is None else write_recording(trace, output, force)


def finished(trace: Trace, keep_names: bool) -> Trace:
    return with_sequences(trace if keep_names else anonymise(trace)).with_meta(cpu_speed=measure_local())


def _record_command(words: list[str], duration: str | float | None, rescue: list[str]) -> Trace:
    if duration is None:
        return record_program(words, rescue=rescue).trace
    stop = threading.Event()
    timer = threading.Timer(duration_ns("duration", duration) / 1e9, stop.set)
    timer.start()
    try:
        return record_program(words, stop=stop, rescue=rescue).trace
    finally:
        timer.cancel()
