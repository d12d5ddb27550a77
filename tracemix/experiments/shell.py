"""Runs the user's commands, on the computer or on the phone."""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tracemix.analysis.text import printable
from tracemix.device.phone import Phone
from tracemix.device.shell import Result
from tracemix.errors import RunError
from tracemix.experiments.settings import Command
from tracemix.traces.units import format_duration

_MOST_OUTPUT = 1 << 20


class CommandFailed(RunError):
    """One of the user's commands did not do its job."""


@dataclass(frozen=True)
class Shell:
    """Names reach a command only through `environment`, never as part of its text."""

    home: Path
    environment: Mapping[str, str]
    timeout_s: float
    phone: Phone | None = None

    def run(self, command: Command) -> Result:
        if self.phone and not command.computer:
            return self.phone.script(command.text, timeout_s=self.timeout_s)
        return self._on_computer(command.text)

    def require(self, what: str, command: Command | str) -> None:
        """Run a command that must succeed. Plain text is for the computer."""
        command = Command(computer=command) if isinstance(command, str) else command
        if not (result := self.run(command)).ok:
            raise CommandFailed(f"{what} failed: {outcome(command, result)}", "Correct the command.")

    def _on_computer(self, text: str) -> Result:
        # Files, not pipes, which a program left in the background would hold open.
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            process = subprocess.Popen(
                text,
                shell=True,
                cwd=self.home,
                env={**os.environ, **self.environment},
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,  # Ctrl-C is for the experiment, which then ends things in order
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # the same on Windows
            )
            try:
                code = process.wait(self.timeout_s)
            except subprocess.TimeoutExpired:
                return Result(1, "", f"it did not end within the timeout of {format_duration(self.timeout_s * 1e9)}")
            finally:
                _end(process)
            out.seek(0)
            err.seek(0)
            return Result(code, *(file.read(_MOST_OUTPUT).decode(errors="replace") for file in (out, err)))


def outcome(command: Command, result: Result) -> str:
    said = f"said '{result.message}'" if result.message else "said nothing"
    return printable(f"`{command.text.strip()}` {said}" + ("" if result.ok else f" (exit code {result.code})"))


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is not None:
        return
    for child in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    process.kill()
    process.wait()
