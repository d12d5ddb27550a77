"""`profile`: a phone's battery history becomes a profile."""

import tempfile
from pathlib import Path
from typing import Any

from tracemix.api.import_files import import_files
from tracemix.api.inputs import check_spares_inputs
from tracemix.errors import UserError
from tracemix.mixer.from_usage import PARTIAL_WAKINGS, as_yaml, profile_of
from tracemix.mixer.ingredient import prepare
from tracemix.mixer.usage import usage_of
from tracemix.traces.file import is_parquet, read_trace
from tracemix.traces.library import bundled
from tracemix.traces.outputs import PathLike, check_output, write_text
from tracemix.traces.table import Trace
from tracemix.traces.units import SECOND

_DUMP_TIMEOUT_S = 120


def profile(
    history: Trace | PathLike | None = None,
    output: PathLike | None = None,
    *,
    device: str | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Make a profile from a dump, a bug report or a trace of one; with none, from the attached phone.

    The result holds the `profile`, which `mix` takes, the figures `measured` in the history, and `notes`.
    """
    if history is not None and device is not None:
        raise UserError("Both a file and --device are given", "Give one of them.")
    if output is not None:
        check_output(output, force)
        check_spares_inputs(output, [history])
    trace = _from_phone(device) if history is None else _from_file(history)
    try:
        usage = usage_of(trace)
    except UserError as error:
        raise UserError(f"{history or 'The phone'}: {error.cause}", error.remedy) from None

    library = {name: prepare(read_trace(path)) for name, path in bundled().items()}
    can_show = [name for name, workload in library.items() if len(workload.stays[0])]
    values = profile_of(usage, can_show, [name for name, workload in library.items() if len(workload.background)])
    notes = [*trace.meta.notes, *([] if "alarm" in trace.meta.sources else [PARTIAL_WAKINGS])]
    if output is not None:
        write_text(output, as_yaml(values, notes), force)
    apps = [
        {"name": app.name, "foreground_s": app.shown_ns / SECOND, "visits": app.visits, "wakings": app.wakings}
        for app in usage.apps
    ]
    measured = {
        "duration_s": usage.duration_ns / SECOND,
        "screen_s": usage.screen_ns / SECOND,
        "sessions": usage.sessions,
    }
    return {"profile": values, "measured": measured | {"apps": apps}, "notes": notes}


def _from_file(history: Trace | PathLike) -> Trace:
    if isinstance(history, Trace):
        return history
    return read_trace(history) if is_parquet(Path(history)) else import_files(history)


def _from_phone(serial: str | None) -> Trace:
    from tracemix.device.phone import open_phone

    with open_phone(serial) as phone, tempfile.TemporaryDirectory() as folder:
        dump = Path(folder) / "batterystats.txt"
        # Unlike --checkin, -c leaves the phone's statistics as they are.
        phone.save_output(["dumpsys", "-t", str(_DUMP_TIMEOUT_S), "batterystats", "-c"], dump)
        return import_files(dump)
