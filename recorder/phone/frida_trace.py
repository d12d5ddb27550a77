"""Makes a trace of what a Frida session has written, however it ended."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tracemix.recorder.agent.decode import SOURCE, WORK_SOURCES, decode
from tracemix.recorder.agent.java_hooks import JAVA_KINDS
from tracemix.recorder.agent.log import RECORD
from tracemix.recorder.phone.frida_session import JOURNAL
from tracemix.recorder.phone.frida_states import State, find_states
from tracemix.traces.table import Meta, Trace, concat, make_trace, sources_for
from tracemix.traces.units import format_duration

Entry = Mapping[str, Any]


def read_frida(folder: Path) -> tuple[Trace, int]:
    """The trace, with real names, and the phone's boot clock at its time zero.

    It spans only the time in which the agent was in all of the app's processes and lost nothing, so that other sources
    can fill in the rest. `details["pids"]` lists those processes.
    Raises FileNotFoundError if the agent never entered a process.
    """
    # A line without its end was cut off by a kill.
    lines = (folder / JOURNAL).read_text(encoding="utf-8").split("\n")[:-1]
    journal: list[Entry] = sorted(map(json.loads, lines), key=lambda entry: entry["t"])
    entered, gaps = _events(journal, "entered"), _events(journal, "gap")
    if not entered:
        raise FileNotFoundError(folder / JOURNAL)
    start = (_events(journal, "all entered") or journal[-1:])[0]["t"]
    end = max(start, (gaps[:1] or _events(journal, "recording") or journal[:1])[-1]["t"])
    failed = {kind for entry in _events(journal, "java") for kind in entry["failed"]}
    java_kinds = [kind for kind in JAVA_KINDS if kind not in failed]

    meta = Meta(
        sources=WORK_SOURCES | sources_for(java_kinds, SOURCE),
        notes=_notes(journal, start, end, failed),
        details={"pids": [entry["pid"] for entry in entered]},
    )
    logs = [np.fromfile(path, RECORD, path.stat().st_size // RECORD.itemsize) for path in folder.glob("*.records")]
    app = entered[0]["app"]
    work, _ = decode(np.concatenate([np.zeros(0, RECORD), *logs]), start, end, app, meta)
    states = [state for state in find_states(journal, end) if state.kind in java_kinds and state.end >= start]
    return concat([work, _state_trace(states, start, app)], work.meta), start


def _events(journal: list[Entry], name: str) -> list[Entry]:
    return [entry for entry in journal if entry["event"] == name]


def _state_trace(states: list[State], start: int, app: str) -> Trace:
    columns = {
        "t_ns": [max(state.start, start) - start for state in states],
        "dur_ns": [state.end - max(state.start, start) for state in states],
        "app": app,
        **{name: [getattr(state, name) for state in states] for name in ("kind", "resource", "amount")},
    }
    return make_trace(columns, Meta())


def _notes(journal: list[Entry], start: int, end: int, failed: set[str]) -> list[str]:
    notes = [
        f"Frida's recording ends after {format_duration(end - start)}, as {gap['why']}; the other sources go on."
        for gap in _events(journal, "gap")[:1]
    ]
    if failed:
        kinds = ", ".join(kind for kind in JAVA_KINDS if kind in failed)
        notes.append(f"Frida's Java bridge failed, so these come from Android's own logs, where it keeps any: {kinds}.")
    if late := sum(start < entry["t"] < end for entry in _events(journal, "entered")):
        notes.append(
            f"{late} of the app's processes started during the recording. Of about the first second of each, "
            "the trace holds the CPU but no file or socket calls."
        )
    return notes
