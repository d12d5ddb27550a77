"""What the terminal and the live page show."""

import threading
from collections import deque
from typing import Any

from tracemix.replayer.stress.periods import Period

SHOWN_PERIODS = 600


class LiveState:
    """The latest periods and the totals. Any thread may read it."""

    def __init__(self, title: str, unit: str, duration_s: float | None) -> None:
        self._fixed = {"title": title, "unit": unit, "duration_s": duration_s}
        self._rows: deque[dict[str, Any]] = deque(maxlen=SHOWN_PERIODS)
        self._totals = {"sent": 0, "ok": 0, "failed": 0}
        self._lock = threading.Lock()
        self.phase = "preparing"
        self.note = ""

    def add(self, period: Period) -> None:
        row = period.row()
        with self._lock:
            self._rows.append(row)
            for key in self._totals:
                self._totals[key] += row[key]

    def snapshot(self) -> dict[str, Any]:
        with self._lock:
            return {**self._fixed, **self._totals, "phase": self.phase, "note": self.note, "rows": list(self._rows)}
