"""Recognises files by their content and runs their parsers."""

import filecmp
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from tracemix.errors import UserError
from tracemix.recorder.formats import android, har, mobigen, pcap, perfetto, strace, trace_csv
from tracemix.recorder.formats.base import Format, Input, Options, Parsed, log
from tracemix.recorder.formats.unpack import Unpacker
from tracemix.traces.outputs import PathLike

FORMATS: tuple[Format, ...] = (
    pcap.FORMAT,
    perfetto.FORMAT,
    har.FORMAT,
    *android.FORMATS,
    strace.FORMAT,
    mobigen.FORMAT,
    trace_csv.FORMAT,
)
EXPECTED = (
    "Expected a Perfetto trace, pcap or pcapng, HAR, an strace or MobiGen log, batterystats, a bug report, "
    "dumpsys power or location, or CSV with the columns t_ns and kind."
)


def format_of(given: Input) -> Format | None:
    return next((known for known in FORMATS if given.head and known.recognises(given)), None)


def read_files(paths: Iterable[PathLike], options: Options | None = None) -> list[Parsed]:
    """Every source in the files, each on its own clock."""
    with tempfile.TemporaryDirectory(prefix="tracemix-") as folder:
        unpacker = Unpacker(Path(folder))
        sources = []
        for known, inputs in _by_format(_inputs(paths, unpacker)).items():
            found = known.parse(inputs, options or Options())
            names = inputs[0].name + (f" and {len(inputs) - 1} more" if len(inputs) > 1 else "")
            if not found:
                raise UserError(f"{names} looks like {known.name}, but holds nothing to import", "Record it again.")
            for source in found:
                _check_understood(source, names)
                source.cut_off |= any(given.name in unpacker.cut for given in inputs)
            sources += found
    return sources


def _inputs(paths: Iterable[PathLike], unpacker: Unpacker) -> list[Input]:
    by_start: dict[bytes, list[Input]] = defaultdict(list)
    inputs = []
    for path in map(Path, paths):
        found = list(unpacker.inputs(path, lambda given: format_of(given) is not None))
        if not found:
            raise UserError(f"{path} holds no recording", EXPECTED)
        for given in found:
            if any(filecmp.cmp(given.path, other.path, shallow=False) for other in by_start[given.head]):
                log.info("%s is the same as an earlier file, and is read once.", given.name)
            else:
                by_start[given.head].append(given)
                inputs.append(given)
    if not inputs:
        raise UserError("No file was given", "Name the files to import.")
    return inputs


def _by_format(inputs: list[Input]) -> dict[Format, list[Input]]:
    groups: dict[Format, list[Input]] = defaultdict(list)
    for given in inputs:
        if known := format_of(given):
            groups[known].append(given)
        elif given.text.strip() or len(inputs) == 1:
            raise _not_recognised(given)
        else:
            log.info("%s is empty.", given.name)
    return groups


def _not_recognised(given: Input) -> UserError:
    if given.head.startswith(b"PAR1"):
        return UserError(f"{given.name} is a Parquet file", "A trace needs no import; save any other table as CSV.")
    if not given.text.strip():
        return UserError(f"{given.name} is empty", EXPECTED)
    what = "binary data of an unknown format" if "\0" in given.text else "text of an unknown format"
    return UserError(f"{given.name} is {what}", EXPECTED)


def _check_understood(source: Parsed, names: str) -> None:
    if source.unknown > source.understood:
        first = f" (the first is number {source.first_unknown})" if source.first_unknown else ""
        raise UserError(
            f"{names} looks like {source.format}, but {source.unknown:,} of its "
            f"{source.unknown + source.understood:,} {source.unit} are not understood{first}",
            "Import the file as the tool wrote it, with nothing else mixed in.",
        )
