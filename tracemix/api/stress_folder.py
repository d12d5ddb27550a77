"""A stress run's folder, which holds all that is needed to finish the run while its devices are at work."""

import json
import shutil
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tracemix.api.targets import RESULTS
from tracemix.replayer.stress.driving import ENGINE_PERIODS
from tracemix.replayer.stress.steering import Event
from tracemix.traces.outputs import write_json
from tracemix.traces.run import WORKLOAD

_REPORTED = "reported.jsonl"
_FACTS = "facts.json"


class RunFolder:
    """`make` is called only once a device is ready for the folder. Devices are numbered from 0."""

    def __init__(self, path: Path, make: Callable[[], None] = lambda: None) -> None:
        self.path = path
        self._make, self._made, self._lock = make, False, threading.Lock()
        self._unwritten_facts: dict[int, dict[str, Any]] = {}

    def results(self, device: int) -> Path:
        """The folder for the files of this device's engine."""
        with self._lock:
            if not self._made:
                self._make()
                self._made = True
        path = self.path / f"device-{device + 1}" / RESULTS
        path.mkdir(parents=True, exist_ok=True)
        if facts := self._unwritten_facts.pop(device, None):
            write_json(path / _FACTS, facts)
        return path

    def keep_facts(self, device: int, facts: dict[str, Any]) -> None:
        self._unwritten_facts[device] = facts

    def facts(self, device: int) -> dict[str, Any]:
        path = self.results(device) / _FACTS
        return dict(json.loads(path.read_bytes())) if path.exists() else {}

    def keep(self, device: int, event: Event) -> None:
        """Write down what a device reports on the way, in case its own log never arrives."""
        if event["event"] in ("period", "change"):
            with (self.results(device) / _REPORTED).open("a") as file:
                file.write(json.dumps(event, separators=(",", ":")) + "\n")

    def log(self, device: int) -> Path:
        own = self.results(device) / ENGINE_PERIODS
        return own if own.exists() else own.with_name(_REPORTED)

    def tidy(self) -> None:
        for device in self.path.glob("device-[0-9]*"):
            shutil.rmtree(device)
        (self.path / WORKLOAD).unlink(missing_ok=True)
