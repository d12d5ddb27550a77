"""What a replay or a stress run needs of the device that runs the engine."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from tracemix.remote_host.client import HostClient

# Files in a run's results folder: the engine's, and what the target and the remote host add to run.json.
ENGINE_RESULT = "result.json"
ENGINE_LOG = "log.bin"
TARGET_FACTS = "target.json"
HOST_REPORT = "host.json"

PULSE_NS = 10**9
# What both pulses add to a run: the engine rests for two seconds on each side of one.
PULSES_S = 2 * (PULSE_NS / 1e9 + 4)


@dataclass(frozen=True)
class Needs:
    """What a plan asks of a device. `states` holds pairs such as ("location", "gps")."""

    duration_ns: int
    states: frozenset[tuple[str, str]] = frozenset()
    disk_bytes: Mapping[str, int] = field(default_factory=dict)
    results_bytes: int = 0
    tcp: bool = False
    udp: bool = False


@dataclass(frozen=True)
class Route:
    """The remote host: how this computer controls it, and where the engine finds it."""

    client: HostClient
    address: str
    port: int


@dataclass(frozen=True)
class Job:
    """One plan to run. The engine's files go into `results`, which lies in the run folder `folder`."""

    entries: Mapping[str, Any]
    folder: Path
    results: Path
    route: Route | None = None
    host_run: str | None = None


class Target(Protocol):
    """The methods are called in this order; `route` only for a plan with connections."""

    runtime: str
    """The key of its speed in a trace's `cpu_speed`."""

    def describe(self) -> dict[str, Any]:
        """Facts about the device that can be published."""

    def cpu_speed(self) -> float:
        """Its own reference speed, measured once and kept."""

    def prepare(self, needs: Needs) -> None:
        """Get ready, log what the device lacks, and raise UserError where it cannot run the plan."""

    def route(self) -> AbstractContextManager[Route]:
        """Start or find the remote host."""

    def reach(self, port: int) -> int:
        """Make a loopback port of this computer reachable on the engine's loopback, and return the port there."""

    def execute(self, job: Job) -> bool:
        """Write the plan, run it, and put the engine's files into `job.results`, also after Ctrl-C or its death.

        It may add TARGET_FACTS: keys for run.json, where `notes` and `faults` (each fails the run) are lists of text.
        False means that the run goes on detached, and `tracemix collect` finishes it.
        """
