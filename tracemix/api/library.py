"""Lists the traces and profiles that ship with tracemix."""

from pathlib import Path
from typing import Any

from tracemix.mixer.intervals import foreground_stays
from tracemix.mixer.profile import Profile
from tracemix.traces.file import read_trace
from tracemix.traces.library import ADDED, bundled
from tracemix.traces.settings import read_settings


def library() -> dict[str, Any]:
    """The bundled traces and the ready profiles. Their names stand wherever a trace or a profile is asked for."""
    return {
        "traces": [_trace(name, path) for name, path in bundled().items()],
        "profiles": [
            {"name": name, "description": read_settings(path, Profile).description, "path": str(path)}
            for name, path in bundled(".yaml").items()
        ],
    }


def _trace(name: str, path: Path) -> dict[str, Any]:
    trace = read_trace(path)
    starts, ends = foreground_stays(trace)
    in_front_ns = int((ends - starts).sum())
    return {
        "name": name,
        "description": trace.meta.details["description"],
        "origin": trace.meta.origin,
        "foreground_s": in_front_ns / 1e9,
        "background_s": (trace.meta.duration_ns - in_front_ns) / 1e9,
        "actions": len(trace),
        "added_by_script": [kind for kind, source in trace.meta.sources.items() if source == ADDED],
        "notes": trace.meta.notes,
        "path": str(path),
    }
