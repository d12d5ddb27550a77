"""Turns the files that a run left in its results folder into the run's trace and summary."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tracemix.errors import RunError, TracemixError, UserError
from tracemix.replayer.log import FAILED, NOT_EXERCISED, Log, read_log
from tracemix.replayer.target import ENGINE_LOG, ENGINE_RESULT, HOST_REPORT, TARGET_FACTS
from tracemix.traces.table import MARK_KINDS, Meta, Trace
from tracemix.traces.totals import totals

STEP_ROWS = "rows.npy"


@dataclass(frozen=True)
class Results:
    """What the engine, the target and the remote host each wrote; empty where one wrote nothing."""

    engine: dict[str, Any]
    facts: dict[str, Any]
    host: dict[str, Any]

    def since_zero_s(self, clock_ns: int) -> float:
        return float(clock_ns - self.engine["zero_ns"]) / 1e9

    def faults(self) -> list[str]:
        """Why the run as a whole failed."""
        faults = list(self.facts.get("faults", []))
        if self.engine.get("error"):
            faults.append(f"The engine failed: {self.engine['error']}")
        if self.engine.get("state") == "running":
            faults.append("The engine died during the run; the results are partial")
        if self.engine.get("host_lost"):
            faults.append(f"The remote host was gone at the end: {self.engine['host_lost']}")
        return faults

    def failure_to_start(self) -> TracemixError | None:
        """The error of a run that a fault kept from time zero."""
        if "zero_ns" in self.engine or not self.faults():
            return None
        if self.engine.get("host_unreachable"):
            return UserError(
                self.faults()[0], "Check the remote host's address, and that its TCP and UDP port is open."
            )
        return RunError(self.faults()[0], "The run did not start.")


def read_results(folder: Path) -> Results:
    paths = (folder / name for name in (ENGINE_RESULT, TARGET_FACTS, HOST_REPORT))
    return Results(*(json.loads(path.read_bytes()) if path.exists() else {} for path in paths))


def conclude(folder: Path, summary: dict[str, Any], workload: Trace) -> tuple[Trace, dict[str, Any]]:
    """The replayed trace, and `summary` completed, from the results in `folder`."""
    results = read_results(folder)
    engine, facts = results.engine, results.facts
    log = read_log(folder / ENGINE_LOG, workload, np.load(folder / STEP_ROWS))
    duration_s = results.since_zero_s(engine["end_ns"]) if "end_ns" in engine else log.end_ns / 1e9

    not_exercised = list(log.count_by_kind(NOT_EXERCISED))
    if summary["device"].get("kind") == "computer":
        not_exercised += [kind for kind in MARK_KINDS if workload.is_kind(kind).any()]
    replayed = log.replayed(_meta(summary, workload, max(0.0, duration_s)))
    absent = [kind for kind in not_exercised if not replayed.is_kind(kind).any()]
    replayed = replayed.with_meta(sources={kind: s for kind, s in replayed.meta.sources.items() if kind not in absent})
    amounts = totals(replayed)

    network = {**summary["network"], **_network(results), **facts.get("network", {})}
    failures = _failures(log, results, amounts, network)
    complete = engine.get("state") == "done"
    return replayed, {
        **summary,
        **{key: value for key, value in facts.items() if key != "faults"},
        "status": "failed" if failures["count"] else "ok" if complete else "stopped",
        "time_zero_unix_s": engine["zero_unix_ms"] / 1e3 if "zero_unix_ms" in engine else None,
        "duration_s": replayed.meta.duration_ns / 1e9,
        "finished_s": log.end_ns / 1e9,
        "totals": amounts,
        "not_exercised": not_exercised,
        "lateness": log.lateness(),
        "anchor_lateness": log.lateness(anchors_only=True),
        "failures": failures,
        "network": network,
        "engine": {**_engine(log, engine), **facts.get("engine", {})},
        "pulses": [
            {"start_s": results.since_zero_s(start), "end_s": results.since_zero_s(end)}
            for start, end in engine.get("pulses", [])
        ],
        "notes": [*summary["notes"], *facts.get("notes", [])],
    }


def _meta(summary: dict[str, Any], workload: Trace, duration_s: float) -> Meta:
    return Meta(
        duration_ns=round(duration_s * 1e9),
        sources=workload.meta.sources,
        device=summary["device"],
        origin=f"The engine's log of a replay of {summary['workload']['name']}",
    )


def _scaled(source: dict[str, Any], names: dict[str, tuple[str, float]]) -> dict[str, float]:
    return {name: source[key] / unit for name, (key, unit) in names.items() if key in source}


def _network(results: Results) -> dict[str, Any]:
    clocks = _scaled(results.engine, {"round_trip_ms": ("round_trip_ns", 1e6), "drift_ms": ("drift_ns", 1e6)})
    return {**clocks, "host": results.host or None}


def _engine(log: Log, engine: dict[str, Any]) -> dict[str, Any]:
    seconds = {
        "cpu_s": "cpu_ns",
        "own_lock_s": "own_lock_ns",
        "own_lock_alone_s": "own_lock_alone_ns",
        "held_up_by_other_sequences_s": "held_up_ns",
    }
    return {
        **_scaled(engine, {name: (key, 1e9) for name, key in seconds.items()}),
        **{key: engine[key] for key in ("held_up_steps", "log_bytes", "workers", "alarms") if key in engine},
        "steps_not_run": log.steps_missing,
    }


def _failures(log: Log, results: Results, amounts: dict[str, Any], network: dict[str, Any]) -> dict[str, Any]:
    by_kind = log.count_by_kind(FAILED)
    others = dict.fromkeys(results.faults(), 1)
    if results.host and results.engine.get("state") == "done":
        sent = (amounts["net_send"]["amount"] or 0) + network["padding_bytes"]
        missing = sent - results.host["after_zero"]["bytes_received"]
        if results.host["datagrams_missing"]:
            others["a datagram was lost on its way to the remote host"] = results.host["datagrams_missing"]
        elif missing > 0 and not by_kind:
            others[f"{missing:,} bytes that were sent never reached the remote host"] = 1
    return {
        "count": sum(by_kind.values()) + sum(others.values()),
        "by_kind": by_kind,
        "reasons": {**results.engine.get("failure_reasons", {}), **others},
    }
