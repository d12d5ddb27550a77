"""Records a program on this computer, or hands over to the recorder for phones."""

import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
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
    save = partial(finished, keep_names=keep_names, output=output, force=force)
    with _stop_after(duration) as stop:
        return record_program(target, stop=stop, save=save, rescue=rescue).trace


def finished(trace: Trace, keep_names: bool, output: PathLike | None, force: bool) -> Trace:
    trace = with_sequences(trace if keep_names else anonymise(trace)).with_meta(cpu_speed=measure_local())
    return trace if output is None else write_recording(trace, output, force)


@contextmanager
def _stop_after(duration: str | float | None) -> Iterator[threading.Event | None]:
    if duration is None:
        yield None
        return
    stop = threading.Event()
    timer = threading.Timer(duration_ns("duration", duration) / 1e9, stop.set)
    timer.start()
    try:
        yield stop
    finally:
        timer.cancel()
