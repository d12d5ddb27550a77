"""Exports a trace for other tools."""

import os
from typing import Any

from tracemix.analysis.export_csv import write_csv
from tracemix.analysis.export_perfetto import write_perfetto_json
from tracemix.api.inputs import TraceOrRun, check_spares_inputs
from tracemix.api.sides import load_side
from tracemix.errors import UserError
from tracemix.traces.outputs import PathLike, check_output, whole_file

_WRITERS = {"csv": write_csv, "json": write_perfetto_json}


def export(trace: TraceOrRun, output: PathLike, *, force: bool = False) -> dict[str, Any]:
    """Write NAME.csv, which `import_files` reads back, or NAME.json, which the Perfetto UI opens."""
    path = check_output(output, force)
    check_spares_inputs(path, [trace])
    suffix = path.suffix.lower().removeprefix(".")
    if suffix not in _WRITERS:
        raise UserError(f"Cannot tell a format from {path}", "End its name in .csv, or in .json for the Perfetto UI.")
    loaded = load_side(trace).trace
    with whole_file(path, force) as partial:
        _WRITERS[suffix](loaded, partial)
    return {"output": os.fspath(path), "format": suffix, "actions": len(loaded)}
