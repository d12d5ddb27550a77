"""A short plan that the engine runs before time zero, to have its code loaded and compiled."""

from typing import Any

import numpy as np

from tracemix.replayer.plan import make_plan
from tracemix.traces.table import Meta, make_trace

_ROUND = ("file_open", "cpu", "file_write", "cpu", "file_read", "cpu", "file_close", "file_delete", "alarm")
_ROUNDS = 300
_STEP_NS = 10_000


def rehearsal_entries() -> dict[str, Any]:
    step = np.arange(len(_ROUND) * _ROUNDS)
    columns = {
        "t_ns": step * _STEP_NS,
        "kind": np.tile(_ROUND, _ROUNDS),
        "thread": np.where(step % 5 == 0, "t1", "t2"),
        "resource": "data/f1",
        "amount": 100,
        "sequence": step // (10 * len(_ROUND)),
    }
    return {**make_plan(make_trace(columns, Meta())).entries, "workers": 2}
