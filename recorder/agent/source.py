"""Joins the agent's C and JavaScript files into the script that Frida loads."""

import json
from functools import cache
from importlib.resources import files
from pathlib import Path

from tracemix.recorder.agent.log import HEADER_BYTES, RECORD, SORT_BITS, TEXT_START, Op, Sort

FOLDER = Path(__file__).resolve().parent
C_FILES = ("log.c", "frida.c", "threads.c", "descriptors.c", "calls.c", "io.c", "processes.c")


def _read(*names: str) -> str:
    return "\n".join((FOLDER / name).read_text(encoding="utf-8") for name in names)


def _constants() -> dict[str, int]:
    return {
        "HEADER_BYTES": HEADER_BYTES,
        "RECORD_BYTES": RECORD.itemsize,
        "TEXT_START": TEXT_START,
        "SORT_BITS": SORT_BITS,
        **{f"OP_{op.name}": op.value for op in Op},
        **{f"SORT_{sort.name}": sort.value for sort in Sort},
    }


@cache
def native_script(entry: str) -> str:
    """The script that compiles the C files. `entry` says what the host can call."""
    defines = "".join(f"#define {name} {value}\n" for name, value in _constants().items())
    return f"const SOURCE = {json.dumps(defines + _read(*C_FILES))};\n" + _read("hooks.js", "native.js", entry)


@cache
def app_script() -> str:
    """The script that hooks a running app with what `native_script("resident.js")` has compiled."""
    return f"const CONSTANTS = {json.dumps(_constants())};\n" + _read("hooks.js", "java.js", "app.js")


@cache
def java_bridge() -> str:
    """Frida's Java bridge, as an expression."""
    return (files("frida_tools") / "bridges" / "java.js").read_text(encoding="utf-8") + "\n;bridge"
