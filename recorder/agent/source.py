"""Joins the agent's C and JavaScript files into the script that Frida loads."""

import json
from functools import cache
from pathlib import Path

from tracemix.recorder.agent.log import HEADER_BYTES, RECORD, SORT_BITS, TEXT_START, Op, Sort

FOLDER = Path(__file__).resolve().parent
C_FILES = ("log.c", "frida.c", "threads.c", "descriptors.c", "calls.c", "io.c", "processes.c")


def _read(*names: str) -> str:
    return "\n".join((FOLDER / name).read_text(encoding="utf-8") for name in names)


@cache
def script(*entry_files: str) -> str:
    """The native agent, followed by the given files, which say what the host can call."""
    constants = {
        "HEADER_BYTES": HEADER_BYTES,
        "RECORD_BYTES": RECORD.itemsize,
        "TEXT_START": TEXT_START,
        "SORT_BITS": SORT_BITS,
        **{f"OP_{op.name}": op.value for op in Op},
        **{f"SORT_{sort.name}": sort.value for sort in Sort},
    }
    defines = "".join(f"#define {name} {value}\n" for name, value in constants.items())
    return (
        f"const CONSTANTS = {json.dumps(constants)};\n"
        f"const SOURCE = {json.dumps(defines + _read(*C_FILES))};\n" + _read("hooks.js", "native.js", *entry_files)
    )
