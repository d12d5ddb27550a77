"""One run on a phone, from its start to its fetched results. A later command can take it up again."""

import json
import logging
import shutil
import threading
import time
from pathlib import Path
from typing import Any

from tracemix.device import control, state, store
from tracemix.device.jobs import Job
from tracemix.device.link import PhoneLost
from tracemix.device.phone import Phone
from tracemix.replayer.phone.app import AppJob, Status
from tracemix.replayer.phone.facts import APP_REPORT, facts_of
from tracemix.replayer.target import ENGINE_RESULT, TARGET_FACTS
from tracemix.traces.outputs import FOLDER_MARK, write_json

log = logging.getLogger("tracemix")

KIND = "replay"
# Each look starts three programs on the phone, so looks are rare while the run is measured.
RARE_LOOK_S = 60.0
QUICK_LOOK_S = 0.2

EARLY_LINK = "adb was connected before the run's end, which may have kept the phone awake."

_MARK = "phone-job"
_ROOM_FOR_STATUS = 100_000


class PhoneRun:
    """`job.details` holds the app's `id` for the run, and what else `PhoneTarget` wrote down before the start."""

    def __init__(self, phone: Phone, job: Job) -> None:
        self.phone = phone
        self.job = job
        self.on_phone = AppJob(phone, job.details["id"])
        self.ends_at = time.monotonic() + job.details["duration_s"]

    def note(self, text: str) -> None:
        self.job.update(notes=list(dict.fromkeys([*self.job.details["notes"], text])))

    def keep_folder(self, results: Path) -> None:
        """Copy what is needed to finish the run, in case its folder is moved or replaced meanwhile."""
        (results / _MARK).write_text(self.on_phone.id)
        shutil.copytree(results.parent, self.job.folder / "run", ignore=shutil.ignore_patterns(FOLDER_MARK))

    def is_kept_in(self, results: Path) -> bool:
        return (results / _MARK).exists() and (results / _MARK).read_text() == self.on_phone.id

    def copy_folder_to(self, folder: Path) -> None:
        shutil.copytree(self.job.folder / "run", folder, dirs_exist_ok=True)

    def seconds_left(self) -> float | None:
        """Until the planned end, by the phone's clock. None before time zero has been chosen."""
        text = self.phone.run(["cat", f"{self.on_phone.folder}/{ENGINE_RESULT}"]).out
        zero_ns = json.loads(text or "{}").get("zero_ns")
        if zero_ns is None:
            return None
        left: float = zero_ns / 1e9 + self.job.details["duration_s"] - state.uptime_s(self.phone)
        self.ends_at = time.monotonic() + left
        return left

    def await_end(self, stopping: threading.Event, longest_pause_s: float = RARE_LOOK_S) -> Status:
        """Wait for the run's end, or for `stopping`."""
        while not (status := self.on_phone.status()).has_ended and not stopping.is_set():
            left = self.seconds_left()
            if left is not None and left < -RARE_LOOK_S:
                # On a full phone the app cannot even say that it has ended.
                self.phone.require_space("/data/local/tmp", _ROOM_FOR_STATUS)
            pause = 0 if left is None else left if left > 0 else -left / 4
            until = time.monotonic() + min(pause + QUICK_LOOK_S, longest_pause_s)
            while not stopping.wait(min(1.0, until - time.monotonic())) and time.monotonic() < until:
                if not self.phone.is_connected():
                    raise PhoneLost("the run")
        return status

    def await_return(self, stopping: threading.Event) -> None:
        """Wait for a phone that runs unplugged. Over Wi-Fi, adb stays away until the run should be over."""
        while control.is_wireless(self.phone) and time.monotonic() < self.ends_at and not stopping.wait(0.5):
            # adb connects to a paired phone by itself whenever that announces itself.
            if self.phone.is_connected():
                self.note(EARLY_LINK)
                control.drop_link(self.phone)
        while not stopping.is_set() and not control.wait_until_back(self.phone, 1):
            pass
        if not stopping.is_set() and not self.on_phone.status().has_ended:
            self.note(EARLY_LINK)

    def fetch(self, status: Status, results: Path) -> None:
        """Bring the results of a run that has ended into `results`. They also stay on the phone, until `close`."""
        if status.state != "absent":
            self.on_phone.fetch(results)
        report: dict[str, Any] = store.load(results / APP_REPORT, {})
        engine: dict[str, Any] = store.load(results / ENGINE_RESULT, {})
        details = self.job.details
        facts = facts_of(
            status,
            report,
            engine,
            details["notes"],
            adb_reverse=details["adb_reverse"],
            has_traffic=bool(details["host"]),
        )
        write_json(results / TARGET_FACTS, facts)

    def close(self) -> None:
        """Forget the run. Its files leave the phone with the other changes, even if the phone is away just now."""
        self.job.finish()
        self.phone.changes.temporary(self.on_phone.folder, last=True)
