"""This computer as a target."""

import logging
import os
import platform
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from tracemix.errors import UserError
from tracemix.remote_host.client import standalone_client
from tracemix.remote_host.process import HostProcess
from tracemix.replayer.java import RUNTIME, engine_command, engine_environment
from tracemix.replayer.lifeline import Lifeline
from tracemix.replayer.plan_file import write_plan
from tracemix.replayer.speed import kept_local
from tracemix.replayer.target import ENGINE_RESULT, TARGET_FACTS, Job, Needs, Route
from tracemix.traces.outputs import write_json
from tracemix.traces.units import format_bytes

log = logging.getLogger("tracemix")

SPARE_BYTES = 16 << 20

Launcher = Callable[[Sequence[str], dict[str, str], IO[bytes]], int]
"""Runs a command with an environment to its end, with its output going to a file, and returns its exit code."""


def run_plainly(command: Sequence[str], environment: dict[str, str], output: IO[bytes]) -> int:
    return subprocess.call(command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output)


class LocalTarget:
    """The dummy files go into a new folder in `scratch`, so that folder's file system is the one under test."""

    runtime = RUNTIME

    def __init__(self, scratch: Path, host: str | None = None, launcher: Launcher = run_plainly) -> None:
        self._scratch, self._launcher = scratch, launcher
        self._client = standalone_client(host) if host else None
        self._lifeline: Lifeline | None = None
        self._stopped = False

    def describe(self) -> dict[str, Any]:
        return {"kind": "computer", "system": platform.system(), "machine": platform.machine(), "cores": os.cpu_count()}

    def cpu_speed(self) -> float:
        return kept_local()

    def prepare(self, needs: Needs) -> None:
        folder = next(path for path in (self._scratch.absolute(), *self._scratch.absolute().parents) if path.exists())
        wanted = sum(needs.disk_bytes.values()) + needs.results_bytes + SPARE_BYTES
        if wanted > (free := shutil.disk_usage(folder).free):
            raise UserError(
                f"The dummy files and the log need {format_bytes(wanted)} of disk space, "
                f"and {folder} has {format_bytes(free)} free",
                "Free some space, choose another disk with --scratch, or shrink the files with --scale file=0.1.",
            )
        if needs.states:
            log.info("Not exercised on a computer: %s.", ", ".join(sorted({kind for kind, _ in needs.states})))

    @contextmanager
    def route(self) -> Iterator[Route]:
        with ExitStack() as stack:
            client = self._client or stack.enter_context(HostProcess("127.0.0.1")).client()
            yield Route(client, client.address, client.port)

    def reach(self, port: int) -> int:
        return port

    def execute(self, job: Job) -> bool:
        self._scratch.mkdir(parents=True, exist_ok=True)
        with (
            tempfile.TemporaryDirectory(prefix="tracemix-scratch-", dir=self._scratch) as scratch,
            tempfile.TemporaryFile() as output,
            ThreadPoolExecutor(1) as pool,
            Lifeline() as self._lifeline,
        ):
            if self._stopped:
                self._lifeline.cut()
            plan = job.results / "plan.bin"
            write_plan({**self._lifeline.entries(), **job.entries}, plan)
            command = engine_command("run", plan, job.results, scratch)
            running = pool.submit(self._launcher, command, engine_environment(), output)
            while not running.done():
                try:
                    wait([running], timeout=1 if os.name == "nt" else None)
                except KeyboardInterrupt:
                    log.info("Stopping.")
                    self.stop()
            code = running.result()
            plan.unlink()
            output.seek(0)
            if code and not (job.results / ENGINE_RESULT).exists() and not self._stopped:
                said = output.read().decode(errors="replace").strip().splitlines() or [f"exit code {code}"]
                write_json(job.results / TARGET_FACTS, {"faults": [f"The engine did not start: {said[0]}"]})
        return True

    def stop(self) -> None:
        self._stopped = True
        if self._lifeline is not None:
            self._lifeline.cut()
