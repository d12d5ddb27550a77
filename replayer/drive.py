"""Takes a plan through a target and its remote host."""

import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from tracemix.errors import TracemixError
from tracemix.remote_host.client import HostClient
from tracemix.remote_host.script import Script
from tracemix.remote_host.tag import sync_tag
from tracemix.replayer.target import HOST_REPORT, Job, Route, Target
from tracemix.traces.outputs import write_json
from tracemix.traces.units import SECOND

LONG_RUN_NS = 60 * SECOND
_REPORT_TRIES = 20


@contextmanager
def hosted(target: Target, script: Script | None) -> Iterator[tuple[Route | None, str | None]]:
    """The remote host with `script` in place, and its name for the run. A plan without connections needs none."""
    if script is None:
        yield None, None
        return
    with target.route() as route:
        yield route, route.client.upload(script)


def job_for(
    entries: Mapping[str, Any], script: Script | None, host: tuple[Route | None, str | None], results: Path
) -> Job:
    route, host_run = host
    if script is None or route is None:
        return Job(entries, results.parent, results)
    address = {"host": route.address, "port": route.port, "sync_tag": sync_tag(script.key)}
    return Job({**entries, **address}, results.parent, results, route, host_run)


def drive(target: Target, job: Job, duration_ns: int) -> bool:
    """Run `job` and keep the remote host's account of it. False if it goes on detached."""
    with computer_awake(duration_ns):
        finished = target.execute(job)
    if finished and job.route is not None and job.host_run is not None:
        keep_host_report(job.route.client, job.host_run, job.results)
    return finished


def keep_host_report(client: HostClient, host_run: str, results: Path) -> None:
    """Put the host's report into `results`, unless the host is gone, and have it forget the run."""
    with suppress(TracemixError):
        report = client.report(host_run)
        # The last bytes may still be on their way.
        for _ in range(_REPORT_TRIES):
            time.sleep(0.02)
            before, report = report, client.report(host_run)
            if before["after_zero"] == report["after_zero"]:
                break
        write_json(results / HOST_REPORT, report)
        client.forget(host_run)


def computer_awake(duration_ns: int) -> AbstractContextManager[object]:
    """Keeps this computer from sleeping through a long run, where its system lets a program do that."""
    if duration_ns < LONG_RUN_NS:
        return nullcontext()
    from wakepy import keep

    awake: AbstractContextManager[object] = keep.running(on_fail="pass")
    return awake
