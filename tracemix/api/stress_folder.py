"""A stress run's folder while its devices are at work."""

import json
import shutil
import threading
from pathlib import Path

from tracemix.api.targets import RESULTS
from tracemix.replayer.stress.driving import ENGINE_PERIODS
from tracemix.replayer.stress.steering import Event
from tracemix.traces.outputs import output_folder

_REPORTED = "reported.jsonl"


class RunFolder:
    """It is made, or emptied, only once a device is ready for it. Devices are numbered from 0."""

    def __init__(self, path: Path, force: bool) -> None:
        self.path, self.made = path, False
        self._force, self._lock = force, threading.Lock()

    def results(self, device: int) -> Path:
        """The folder for the files of this device's engine."""
        with self._lock:
            if not self.made:
                output_folder(self.path, self._force)
                self.made = True
        path = self.path / f"device-{device + 1}" / RESULTS
        path.mkdir(parents=True, exist_ok=True)
        return path

    def keep(self, device: int, event: Event) -> None:
        """Write down what a device reports on the way, in case its own log never arrives."""
        if event["event"] in ("period", "change"):
            with (self.results(device) / _REPORTED).open("a") as file:
                file.write(json.dumps(event, separators=(",", ":")) + "\n")

    def log(self, device: int) -> Path:
        own = self.results(device) / ENGINE_PERIODS
        return own if own.exists() else own.with_name(_REPORTED)

    def tidy(self, devices: int) -> None:
        for device in range(devices):
            shutil.rmtree(self.results(device).parent)
