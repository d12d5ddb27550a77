"""Follows a recording while the cable is in: fetches its output, and shows running totals."""

import contextlib
import logging
import math
import threading
import time
from pathlib import Path

from tracemix.errors import TracemixError
from tracemix.recorder.phone.assemble import assemble
from tracemix.recorder.phone.session import Recording
from tracemix.traces.table import Trace
from tracemix.traces.totals import totals
from tracemix.traces.units import format_bytes, format_duration

log = logging.getLogger("tracemix")

_FETCH_EVERY_S = 1.0
_TOTALS_EVERY_S = 5.0


def follow(recording: Recording) -> None:
    """Return when the duration is over."""
    began = time.monotonic()
    due = _TOTALS_EVERY_S + _FETCH_EVERY_S
    counting = threading.Thread()
    while recording.fetch():
        elapsed = time.monotonic() - began
        # The phone does not know when Frida was attached, so it cannot end such a recording on time.
        if recording.setup.frida and elapsed * 1e9 >= (recording.setup.duration_ns or math.inf):
            return
        if elapsed >= due and not counting.is_alive():
            # Each line reads all samples again. So lines get rarer, and must not hold up the fetching.
            counting = threading.Thread(target=_show_totals, args=(recording.folder,), daemon=True)
            counting.start()
            due = elapsed + max(_TOTALS_EVERY_S, elapsed / 20)
        time.sleep(_FETCH_EVERY_S)


def _show_totals(folder: Path) -> None:
    # The folder is gone if the recording has ended meanwhile.
    with contextlib.suppress(TracemixError, FileNotFoundError):
        log.info("%s", running_totals(assemble(folder, samples_only=True).trace))


def running_totals(trace: Trace) -> str:
    found = totals(trace)
    parts = [f"CPU {format_duration(found['cpu']['amount'])}"] if found["cpu"]["count"] is not None else []
    for kind, word in (("file_write", "stored"), ("net_send", "sent"), ("net_recv", "received")):
        if found[kind]["count"] is not None:
            parts.append(f"{word} {format_bytes(found[kind]['amount'])}")
    for kind, word in (("foreground", "foreground"), ("wakelock", "wake locks"), ("location", "location")):
        if found[kind]["count"]:
            parts.append(f"{word} {format_duration(found[kind]['seconds'] * 1e9)}")
    return f"{format_duration(trace.meta.duration_ns):>8}  {', '.join(parts)}"
