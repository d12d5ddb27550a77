"""An experiment's folder: what was frozen at its start, each finished run, and what is in progress."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from tracemix.errors import UserError
from tracemix.traces.outputs import FOLDER_MARK, output_folder, releasing, remove, take_over, write_json

STATE = "state"
_RESULTS = ("runs", "logs", "runs.csv", "results.json", "results-*.pdf", "results-*.png", "report.html")
Record = dict[str, Any]


class Journal:
    """Every file is replaced in one step, so a crash at any moment leaves a state to go on from."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._state = folder / STATE
        self._load()

    def _load(self) -> None:
        self.frozen: dict[str, Any] = self._read(self._state / "frozen.json")
        self.pending: dict[str, Any] = self._read(self._state / "pending.json")
        self.records: dict[str, Record] = {path.stem: self._read(path) for path in self._state.glob("done/[!.]*.json")}

    @staticmethod
    def _read(path: Path) -> dict[str, Any]:
        try:
            return dict(json.loads(path.read_bytes())) if path.exists() else {}
        except (ValueError, TypeError):
            raise UserError(f"{path} is damaged", "Restore it from a copy, or choose another output.") from None

    def run_folder(self, key: str) -> Path:
        return self.folder / "runs" / key

    def meter_log(self, key: str) -> Path:
        return self.folder / "logs" / f"{key}.csv"

    def freeze(self, **values: Any) -> None:
        self.frozen |= values
        write_json(self._state / "frozen.json", self.frozen)

    def intend(self, **values: Any) -> None:
        """Write down what is about to be done, and will need undoing."""
        self.pending |= values
        write_json(self._state / "pending.json", self.pending)

    def settle(self) -> None:
        self.pending = {}
        (self._state / "pending.json").unlink(missing_ok=True)

    def keep(self, key: str, record: Record) -> None:
        write_json(self._state / "done" / f"{key}.json", record)
        self.records[key] = record

    def clear(self) -> None:
        """The runs go before what was frozen, so that none is ever taken for another experiment's."""
        for entry in (self._state / "done", *(path for name in _RESULTS for path in self.folder.glob(name))):
            remove(entry)
        (self._state / "frozen.json").unlink(missing_ok=True)
        self.settle()
        self._load()


@contextmanager
def open_journal(folder: Path, force: bool) -> Iterator[Journal]:
    """Hold the folder, new or of an earlier command, against a second command."""
    path = folder / STATE / "lock"
    if not (path.parent.is_dir() and (folder / FOLDER_MARK).exists()):
        (output_folder(folder, force) / STATE).mkdir()
    lock = filelock.FileLock(path)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise UserError(
            f"Another command is running the experiment in {folder}", "Wait for it, or stop it with Ctrl-C."
        ) from None
    try:
        take_over(folder)
        with releasing(folder):
            yield Journal(folder)
    finally:
        lock.release()
