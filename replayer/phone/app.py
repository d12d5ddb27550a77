"""Talking to the app: a job is started through its service and answers through a folder."""

import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tracemix.device.control import wait_for
from tracemix.device.phone import Phone
from tracemix.device.shell import quote
from tracemix.errors import RunError
from tracemix.replayer.phone.install import PACKAGE

SERVICE = f"{PACKAGE}/.ReplayService"
HOME = f"/sdcard/Android/data/{PACKAGE}/files"
START_PATIENCE_S = 30
SHORT_JOB_S = 60

Extras = Mapping[str, str | int | None]

_FINAL = ("done", "stopped", "failed", "killed")
_KILLED = (
    "the app was killed before it had finished",
    "Exempt tracemix from the maker's battery manager, and leave the phone alone during a run",
)
_FAILURES = {
    "busy": ("the app is still busy", f"Press Stop in its notification, or run `adb shell am force-stop {PACKAGE}`"),
    "grant": ("the phone did not exempt the app from Doze", "Set tracemix's battery use to unrestricted in Settings"),
    "no_network": ("the phone lacks the chosen network", "Switch it on, or choose another --network"),
    "network_changed": ("the phone's network changed during the run", "Repeat the run where the signal is steady"),
    "wait_timeout": ("the phone was not unplugged in time", "Repeat the run, and pull the cable when asked"),
    "screen": ("the screen did not follow the plan", "Remove the screen lock, and leave the phone alone during a run"),
    "storage_full": ("the phone's storage is full", "Delete files or apps on the phone"),
}


@dataclass(frozen=True)
class Status:
    """The app's own states, and `absent` before its first word and `killed` when its process is gone."""

    state: str
    error: str = ""
    message: str = ""

    @property
    def is_final(self) -> bool:
        return self.state in _FINAL

    @property
    def has_ended(self) -> bool:
        """For a job that was started, and whose folder may have been deleted since."""
        return self.is_final or self.state == "absent"

    def problem(self) -> RunError | None:
        if self.state == "absent":
            return RunError("the phone holds no results of this run", "It never began, or the app's data was cleared")
        if self.state == "killed":
            return RunError(*_KILLED)
        if self.state != "failed":
            return None
        cause, remedy = _FAILURES.get(self.error, ("the app failed", "`tracemix doctor --self-test` checks the phone"))
        return RunError(f"{cause} ({self.message})" if self.message else cause, remedy)


@dataclass(frozen=True)
class AppJob:
    phone: Phone
    id: str

    @property
    def folder(self) -> str:
        return f"{HOME}/{self.id}"

    def start(self, action: str, extras: Extras) -> None:
        """Hand the job to the app, and wait for its first status."""
        _start_service(self.phone, action, {"id": self.id, **extras})
        if not wait_for(lambda: self.status().state != "absent", START_PATIENCE_S):
            self.phone.require_space("/data/local/tmp", 1 << 20)
            raise RunError(
                "the app did not start", "Unlock the phone, and let tracemix start itself in the maker's app settings"
            )

    def status(self) -> Status:
        # The process first: a job that ends between the two looks must not pass for killed.
        look = f"echo $({quote(['pidof', PACKAGE])}); {quote(['cat', f'{self.folder}/status.json'])}"
        pids, _, text = self.phone.script(look).out.partition("\n")
        if not text:
            if not self.phone.is_unlocked():
                raise RunError("the phone's storage is locked", "Unlock the phone once after its restart")
            return Status("absent")
        told = json.loads(text)
        if told["state"] not in _FINAL and not self._is_alive(told["pid"], pids):
            return Status("killed")
        return Status(told["state"], told.get("error", ""), told.get("message", ""))

    def _is_alive(self, pid: int, earlier: str) -> bool:
        # A second look, for a process that began between the first two.
        return str(pid) in earlier.split() or str(pid) in self.phone.run(["pidof", PACKAGE]).out.split()

    def fetch(self, folder: Path) -> None:
        """Copy the job's files, each checked."""
        folder.mkdir(parents=True, exist_ok=True)
        for name in self.phone.shell(["ls", self.folder]).splitlines():
            self.phone.pull(f"{self.folder}/{name}", folder / Path(name).name)


def new_job(phone: Phone, action: str) -> AppJob:
    return AppJob(phone, f"{action}-{secrets.token_hex(6)}")


def ask(phone: Phone, action: str, extras: Extras | None = None) -> dict[str, Any]:
    """Run one of the app's short jobs (probe, reach, speed) and return its answer."""
    job = new_job(phone, action)
    phone.changes.temporary(job.folder)
    job.start(action, extras or {})
    if not wait_for(lambda: job.status().is_final, SHORT_JOB_S):
        raise RunError(f"the app did not finish its {action} job in {SHORT_JOB_S} s", "Restart the phone")
    if problem := job.status().problem():
        raise problem
    answer: dict[str, Any] = json.loads(phone.shell(["cat", f"{job.folder}/{action}.json"]))
    return answer


def stop(phone: Phone) -> None:
    """Have the app end its job early, keeping the results so far."""
    _start_service(phone, "stop", {})


def kill(phone: Phone) -> None:
    phone.shell(["am", "force-stop", PACKAGE])


def _start_service(phone: Phone, action: str, extras: Extras) -> None:
    words = [word for key, value in extras.items() if value is not None for word in ("--es", key, value)]
    result = phone.run(["am", "start-foreground-service", "-n", SERVICE, "-a", action, *words])
    if not result.ok or "Error:" in result.err:
        raise RunError(
            f"the phone did not start the app: {result.message.rpartition('} ')[2]}",
            "Unlock the phone, and let tracemix start itself in the maker's app settings",
        )
