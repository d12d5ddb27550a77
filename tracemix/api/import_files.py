"""Turns existing recordings into a trace."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from tracemix.errors import UserError
from tracemix.recorder.formats.apps import select_apps
from tracemix.recorder.formats.base import Options
from tracemix.recorder.formats.clocks import MINUTE_NS
from tracemix.recorder.formats.merge import merge
from tracemix.recorder.formats.read import read_files
from tracemix.traces.events import with_sequences
from tracemix.traces.file import check_trace_output, write_trace
from tracemix.traces.labels import anonymise
from tracemix.traces.outputs import PathLike, check_output
from tracemix.traces.table import Trace


def import_files(
    files: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    *,
    app: str | int | Iterable[str | int] | None = None,
    keep_names: bool = False,
    phone_address: str | Iterable[str] | None = None,
    utc_offset: str | None = None,
    force: bool = False,
) -> Trace:
    """Read the files of one recording, whatever their formats, and merge them into one trace.

    `app` keeps only the apps with these package names or uids. `phone_address` says which side of a capture is the
    phone, and `utc_offset` ("+02:00") gives its time zone, where the files leave either open.
    `meta.details["imported"]` tells how much of each source was understood, with totals to check.
    """
    paths = [files] if isinstance(files, str | os.PathLike) else list(files)
    if output is not None:
        target = check_output(output, force)
        if target.exists() and any(os.path.exists(path) and target.samefile(path) for path in paths):
            raise UserError(f"{target} is one of the files to import", "Choose another name for the trace.")
        check_trace_output(output, force)
    offset_ns = None if utc_offset is None else _offset_ns(utc_offset)
    trace = _read(paths, Options(tuple(_listed(phone_address))), offset_ns, _listed(app))
    trace = with_sequences(trace if keep_names else anonymise(trace))
    return trace if output is None else write_trace(trace, output, force)


def _read(paths: list[PathLike], options: Options, utc_offset_ns: int | None, apps: list[str]) -> Trace:
    raw = [Path(path) for path in paths if Path(path).is_dir() and _is_recorded_here(Path(path))]
    others = [path for path in paths if Path(path) not in raw]
    sources = read_files(others, options) if others or not raw else []
    if raw:
        from tracemix.recorder.phone.assemble import assemble

        sources += map(assemble, raw)
    merged = merge(sources, utc_offset_ns)
    return select_apps(merged, apps) if apps else merged.trace


def _is_recorded_here(folder: Path) -> bool:
    """Whether it is the raw output that `record` keeps."""
    from tracemix.recorder.phone.raw import is_raw_folder  # adbutils is slow to load

    return is_raw_folder(folder)


def _listed(given: str | int | Iterable[str | int] | None) -> list[str]:
    return [str(given)] if isinstance(given, str | int) else [str(one) for one in given or ()]


def _offset_ns(text: str) -> int:
    found = re.fullmatch(r"(?:utc|gmt)?([-+]?)(0?\d|1[0-4])(?::?([0-5]\d))?", text.strip().lower())
    if not found:
        raise UserError(f"'{text}' is not an offset from UTC", "Write it like +02:00 or -05:30.")
    return (-1 if found[1] == "-" else 1) * (int(found[2]) * 60 + int(found[3] or 0)) * MINUTE_NS
