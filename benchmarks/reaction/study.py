"""Runs a program and its replay under each change of the system."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import TRACEMIX, Cost, measure
from benchmarks.reaction.ground import fresh_folder
from benchmarks.reaction.lab import DELAYED, DIRECT, HOST_PORT, running
from benchmarks.reaction.programs import Program

# The servers stand for other machines, so all that is under test gives way to them. As root, a browser would raise
# its own priority again.
LOWER_PRIORITY = ["nice", "-n", "10", "setpriv", "--bounding-set=-sys_nice", "--inh-caps=-sys_nice"]


@dataclass(frozen=True)
class System:
    cores: str = "0,1"
    competitors: int = 0
    storage: str | None = None
    server: str = DIRECT


UNCHANGED = System()
CHANGES = {
    "one core": System(cores="0"),
    "competing load": System(competitors=4),
    "tmpfs": System(storage="/dev/shm"),
    "network delay": System(server=DELAYED),
}


@contextmanager
def _under(system: System, site: Path) -> Iterator[tuple[list[str], Path]]:
    """The prefix for a command, and a new folder to run it in."""
    prefix = [*LOWER_PRIORITY, "taskset", "-c", system.cores]
    with ExitStack() as stack:
        parent = stack.enter_context(tempfile.TemporaryDirectory(dir=system.storage)) if system.storage else site.parent
        folder = stack.enter_context(fresh_folder(Path(parent)))
        shutil.copytree(site / "inputs", folder / "inputs")
        os.sync()
        for number in range(system.competitors):
            stack.enter_context(
                running([*LOWER_PRIORITY, "taskset", "-c", number % 2, sys.executable, "-c", "while 1: 0"])
            )
        yield prefix, folder


def record(program: Program, site: Path, trace: Path) -> None:
    with _under(UNCHANGED, site) as (prefix, folder):
        command = [*prefix, *TRACEMIX, "record", "--force", "-o", trace, "--", *program(DIRECT)]
        measure(command, cwd=folder, stderr=subprocess.DEVNULL)


def real(program: Program, site: Path, system: System) -> Cost:
    """Timed from inside the prefix, whose own programs are in neither the trace nor the replay."""
    timer = (
        "import json, sys; from benchmarks.harness import measure; "
        "print(json.dumps(vars(measure(sys.argv[2:], cwd=sys.argv[1]))))"
    )
    with _under(system, site) as (prefix, folder):
        command = [*prefix, sys.executable, "-c", timer, folder, *program(system.server)]
        return Cost(**json.loads(measure(command, stderr=subprocess.DEVNULL).output))


def replayed_s(trace: Path, site: Path, system: System, timing: str) -> float:
    replay = (
        "import json, sys, tracemix; print(json.dumps(tracemix.replay(sys.argv[1], 'run', device='local', "
        "timing=sys.argv[2], host=sys.argv[3], report=False).summary))"
    )
    with _under(system, site) as (prefix, folder):
        command = [*prefix, sys.executable, "-c", replay, trace, timing, f"{system.server}:{HOST_PORT}"]
        summary = json.loads(measure(command, cwd=folder).output)
    assert summary["status"] == "ok", summary["failures"]
    return float(summary["finished_s"])
