"""Runs and recordings whose results are on a phone and have not been fetched yet."""

import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tracemix.device import store


@dataclass(frozen=True)
class Job:
    """`kind` tells `collect` who finishes it; `folder` holds any files that this will need.

    A `detached` job goes on without the command that began it, so the phone keeps its
    changes, and takes no other work, until the job is collected.
    """

    kind: str
    details: dict[str, Any]
    detached: bool
    folder: Path

    def update(self, **details: Any) -> None:
        self.details.update(details)
        saved = {"kind": self.kind, "details": self.details, "detached": self.detached}
        store.save(self.folder / "job.json", saved)

    def finish(self) -> None:
        """Forget the job, once its results are safe on this computer or it never began."""
        (self.folder / "job.json").unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)


class Jobs:
    """One phone's jobs, oldest first."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def add(self, kind: str, details: dict[str, Any], *, detached: bool) -> Job:
        job = Job(kind, details, detached, self._folder / str(time.time_ns()))
        job.update()
        return job

    def waiting(self) -> list[Job]:
        paths = sorted(self._folder.glob("*/job.json"))
        return [Job(**store.load(path, {}), folder=path.parent) for path in paths]

    def any_detached(self) -> bool:
        return any(job.detached for job in self.waiting())
