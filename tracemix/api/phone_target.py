"""Wires a phone to a run, and the phone's recorder to it where the run is recorded from outside."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tracemix.api.targets import RESULTS, Placement, keep_recording
from tracemix.device.link import PhoneLost
from tracemix.device.phone import open_phone
from tracemix.errors import TracemixError
from tracemix.replayer.phone.install import PACKAGE
from tracemix.replayer.phone.run import PhoneRun
from tracemix.replayer.phone.target import Observer, Options, PhoneTarget
from tracemix.replayer.target import Target
from tracemix.traces.units import SECOND

log = logging.getLogger("tracemix")

# Beyond the run's own length: making dummy files, waiting for the cable, and a phone that falls behind.
_RECORDING_SPARE_S = 1200
# Long enough for a reading of the storage counter to fall between the dummy files and time zero.
_STORAGE_SAMPLE_NS = 7 * SECOND


@contextmanager
def open_phone_target(placement: Placement, folder: Path) -> Iterator[Target]:
    options = Options(placement.host, placement.network, placement.unplugged, placement.adb_reverse)
    observer = Observer(_begin_recording, lambda run: end_recording(run, folder / RESULTS))
    with open_phone(placement.device) as phone:
        yield PhoneTarget(phone, options, observer if placement.record else None)


def raw_recording(run: PhoneRun) -> Path:
    """Its real names stay out of the run's folder, which gets published."""
    return run.job.folder / "recording"


def _begin_recording(run: PhoneRun) -> dict[str, int]:
    from tracemix.recorder.phone.session import start_recording

    raw_recording(run).mkdir()
    longest_ns = round((1.5 * run.job.details["duration_s"] + _RECORDING_SPARE_S) * 1e9)
    unplugged = run.job.detached
    setup = start_recording(run.phone, [PACKAGE], raw_recording(run), longest_ns=longest_ns, unplugged=unplugged).setup
    return {} if unplugged or "file_write" in setup.perfetto_kinds else {"rest_ns": _STORAGE_SAMPLE_NS}


def end_recording(run: PhoneRun, results: Path) -> None:
    """A recording that fails costs the observed trace, not the run."""
    from tracemix.recorder.phone.session import Recording

    try:
        trace, zero_ns = Recording(run.phone, raw_recording(run)).stop()
    except PhoneLost:
        raise
    except TracemixError as error:
        log.warning("The run has no recording from outside: %s", error)
        return
    # Android counts reads from the disk, and a replay reads from the page cache, so that count would be a false zero.
    sources = {kind: source for kind, source in trace.meta.sources.items() if kind != "file_read"}
    keep_recording(trace.where(~trace.is_kind("file_read")).with_meta(sources=sources), zero_ns, results)
