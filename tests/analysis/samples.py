"""Traces and runs with known answers."""

import numpy as np

from tests.traces.make import MS, S, trace_of
from tracemix.traces.file import trace_hash, write_trace
from tracemix.traces.run import OBSERVED, REPLAYED, write_run


def chat_rows(seed=1, late_ns=0, seconds=60, app="chat"):
    """An app that fetches, stores and shows a message every few seconds."""
    random = np.random.default_rng(seed)
    rows = [
        {"t_ns": 0, "dur_ns": seconds * S // 3, "kind": "screen", "amount": 128},
        {"t_ns": seconds * S // 2, "dur_ns": 5 * S, "kind": "location", "resource": "gps/l1"},
    ]
    for start in np.sort(random.integers(0, (seconds - 2) * S, seconds // 5)).tolist():
        size = int(random.integers(2_000, 400_000))
        rows += [
            {"t_ns": start, "dur_ns": 900 * MS, "kind": "wakelock", "resource": "partial/w1"},
            {"t_ns": start, "dur_ns": MS, "kind": "net_send", "resource": "tcp/c1", "amount": 700},
            {"t_ns": start + 60 * MS, "dur_ns": 200 * MS, "kind": "net_recv", "resource": "tcp/c1", "amount": size},
            {"t_ns": start + 270 * MS, "dur_ns": 400 * MS, "kind": "cpu", "amount": size * 900},
            {"t_ns": start + 700 * MS, "dur_ns": MS, "kind": "file_write", "resource": "data/f1.db", "amount": size},
        ]
    return [{**row, "t_ns": row["t_ns"] + late_ns, "app": app} for row in rows]


def run_of(folder, replayed, observed=None, workload=None, **summary):
    folder.mkdir()
    write_trace(replayed, folder / REPLAYED)
    if observed is not None:
        write_trace(observed, folder / OBSERVED)
    stated = {
        "status": "ok",
        "duration_s": replayed.meta.duration_ns / S,
        "workload": {"name": "chat", **({"sha256": trace_hash(workload)} if workload is not None else {})},
        "settings": {"timing": "anchored", "scale": {"cpu": 1.0, "file": 1.0, "net": 1.0}, "rate": 1.0},
        "lateness": {"p50_ms": 0.06, "p99_ms": 0.4, "max_ms": 2.0},
    }
    return write_run(folder, {**stated, **summary})


def chat(**options):
    return trace_of(chat_rows(**options), duration_ns=options.get("seconds", 60) * S)
