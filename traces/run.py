"""The run folder: what one replay did.

run.json holds:
  format, status (ok, failed, stopped, running), started (ISO time), duration_s (time zero to the run's end),
  finished_s (to the last action's end), workload {name, sha256, actions, duration_s},
  settings {timing, scale, rate, cpu, ...}, versions, device, cpu_speed {runtime, iterations_per_s, source},
  checks, totals {kind: {count, amount, seconds, quality}}, not_exercised [kind], lateness {p50_ms, p99_ms, max_ms},
  anchor_lateness {the same}, failures {count, by_kind, reasons}, network {padding_bytes, round_trip_ms, host, ...},
  engine {cpu_s, log_bytes, asleep_s, own_lock_s, ...}, pulses [{start_s, end_s}], readings, fidelity, notes.
"""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tracemix.errors import UserError
from tracemix.traces.file import check_version, read_trace
from tracemix.traces.outputs import PathLike, write_json
from tracemix.traces.table import MAX_TIME_NS, Trace

RUN_FORMAT_VERSION = 1
SUMMARY = "run.json"
WORKLOAD = "workload.parquet"
REPLAYED = "replayed.parquet"
OBSERVED = "observed.parquet"
PERIODS = "periods.csv"
REPORT = "report.html"
_TYPES = {
    **dict.fromkeys(("workload", "settings", "versions", "device", "cpu_speed", "totals", "network", "engine"), dict),
    **dict.fromkeys(("not_exercised", "pulses", "readings", "notes"), list),
}


@dataclass(frozen=True, eq=False)
class Run:
    folder: Path
    summary: dict[str, Any]

    def __repr__(self) -> str:
        return f"<Run {self.folder}: {self.summary.get('status')}>"

    @property
    def ok(self) -> bool:
        return self.summary.get("status") == "ok"

    @cached_property
    def replayed(self) -> Trace:
        """The engine's own log."""
        return read_trace(self.folder / REPLAYED)

    @cached_property
    def observed(self) -> Trace | None:
        """The replay as the recorder saw it from outside, if it was recorded."""
        return read_trace(self.folder / OBSERVED) if (self.folder / OBSERVED).exists() else None


def write_run(folder: PathLike, summary: dict[str, Any]) -> Run:
    summary = {"format": RUN_FORMAT_VERSION, **summary}
    write_json(Path(folder) / SUMMARY, summary)
    return Run(Path(folder), summary)


def read_run(folder: PathLike) -> Run:
    path = Path(folder) / SUMMARY
    if not path.is_file():
        raise UserError(f"{folder} is not a run: it has no {SUMMARY}", "Give a folder that `tracemix replay` wrote.")
    try:
        summary = json.loads(path.read_bytes())
        check_version(summary["format"], RUN_FORMAT_VERSION, f"run {folder}")
        _check_shape(summary)
    except (ValueError, KeyError, TypeError, RecursionError):
        raise UserError(f"{path} is damaged", "Copy the run again, or repeat it.") from None
    return Run(Path(folder), summary)


def _check_shape(summary: dict[str, Any]) -> None:
    if any(summary.get(key) and not isinstance(summary[key], kind) for key, kind in _TYPES.items()):
        raise TypeError
    if abs(summary.get("duration_s") or 0) > 2 * MAX_TIME_NS / 1e9:
        raise ValueError
