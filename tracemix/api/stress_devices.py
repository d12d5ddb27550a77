"""The devices of a stress run: those on this computer, and those on the workers of a Dask scheduler."""

import json
import secrets
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from tracemix.api.stress_folder import RunFolder
from tracemix.api.targets import LOCAL, Placement, open_target
from tracemix.errors import RunError, UserError, suggest
from tracemix.replayer.results import Results
from tracemix.replayer.stress.driving import ENGINE_PERIODS, Assignment, run_on
from tracemix.replayer.stress.steering import Device, Emit, Event, Orders

MOST_DEVICES = 64
_POLL_S = 0.5
_CONNECT_S = 10

Place = tuple[str, str]
"""A worker's name, or "" for this computer; and a device, or "" for the one phone."""


@contextmanager
def open_devices(
    names: Sequence[str], scheduler: str | None, placement: Placement, assignment: Assignment, folder: RunFolder
) -> Iterator[list[Device]]:
    with ExitStack() as stack:
        places, client, workers = [("", name) for name in names or [""]], None, {}
        if scheduler is not None:
            client = stack.enter_context(_connect(scheduler))
            workers = {str(facts["name"]): address for address, facts in client.scheduler_info(-1)["workers"].items()}
            places = [place for _, name in places for place in _places(name, workers)]
        _check(places)
        devices = []
        for number, (worker, name) in enumerate(places):
            part = _Part(replace(placement, device=name or None), assignment, folder, number)
            run = partial(part.run_there, client, workers[worker]) if worker else part.run_here
            devices.append(Device(_label(places, number), run))
        yield devices


def _check(places: list[Place]) -> None:
    phones = [place for place in places if place[1] != LOCAL]
    if len(set(phones)) < len(phones):
        raise UserError("--device names a phone twice", "Name each once.")
    if len(places) > MOST_DEVICES:
        raise UserError(f"A stress run takes at most {MOST_DEVICES} devices", "Name fewer.")


def _label(places: list[Place], number: int) -> str:
    """A name for the run, which may be published: no serial and no address."""
    worker, name = places[number]
    label = (LOCAL if name == LOCAL else "phone") + (f" {number + 1}" if len(places) > 1 else "")
    return f"{label} on {worker}" if worker and "://" not in worker else label


def _connect(scheduler: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise UserError("--scheduler needs Dask", "Install it with: pip install 'tracemix[dask]'") from None
    try:
        return distributed.Client(scheduler, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as problem:
        cause = f"No Dask scheduler answers at {scheduler}: {problem}"
        raise UserError(cause, "Start one with `dask scheduler`.") from None


def _places(name: str, workers: dict[str, str]) -> list[Place]:
    """WORKER/DEVICE is one device. DEVICE alone, or nothing, is that device on every worker."""
    if not workers:
        raise UserError("The scheduler has no workers", "Run `dask worker ADDRESS --name NAME` on each computer.")
    worker, _, device = name.rpartition("/")
    if worker and worker not in workers:
        raise UserError(f"The scheduler has no worker named '{worker}'", suggest(worker, workers))
    return [(each, device) for each in ([worker] if worker else sorted(workers))]


@dataclass(frozen=True)
class _Part:
    """One device's part in the run."""

    placement: Placement
    assignment: Assignment
    folder: RunFolder
    number: int

    def run_here(self, emit: Emit, orders: Orders) -> Results:
        results, is_here = partial(self.folder.results, self.number), self.placement.device == LOCAL
        with open_target(self.placement, self.folder.path) as target:
            return run_on(target, self.assignment, results, partial(self._keep_and, emit, is_here), orders)

    def run_there(self, client: Any, worker: str, emit: Emit, orders: Orders) -> Results:
        from distributed import Queue

        name = f"tracemix-{secrets.token_hex(8)}"
        to_worker, from_worker = Queue(f"{name}-orders", client), Queue(f"{name}-events", client)
        # By address, so that a worker that is started again does not run it a second time.
        task = client.submit(_on_worker, name, self.placement, self.assignment, key=name, workers=[worker])
        threading.Thread(target=_pass_on, args=[orders.get, to_worker.put], daemon=True).start()
        try:
            while True:
                was_done = task.done()
                try:
                    self._keep_and(emit, False, json.loads(from_worker.get(timeout=_POLL_S)))
                except TimeoutError:
                    if was_done:
                        break
                    if worker not in client.nthreads():
                        raise RunError("Its Dask worker was lost", "The periods that it reported are kept.") from None
            outcome: tuple[Results, bytes] = task.result()
        finally:
            orders.put("")
        if outcome[1]:
            (self.folder.results(self.number) / ENGINE_PERIODS).write_bytes(outcome[1])
        return outcome[0]

    def _keep_and(self, emit: Emit, log_is_here: bool, event: Event) -> None:
        if event["event"] == "facts":
            self.folder.keep_facts(self.number, event["facts"])
        elif not log_is_here:
            self.folder.keep(self.number, event)
        emit(event)


def _pass_on(take: Callable[[], str], give: Callable[[str], None]) -> None:
    """Until the empty line, or until the scheduler is gone."""
    try:
        while line := take():
            give(line)
        give("")
    except Exception:
        return


def _on_worker(name: str, placement: Placement, assignment: Assignment) -> tuple[Results, bytes]:
    from distributed import Queue, get_client, secede

    # Gives up its slot, or two phones on a worker with one thread would wait for each other.
    secede()
    client, orders = get_client(), Orders()
    incoming, events = Queue(f"{name}-orders", client), Queue(f"{name}-events", client)
    threading.Thread(target=_pass_on, args=[incoming.get, orders.put], daemon=True).start()
    with tempfile.TemporaryDirectory(prefix="tracemix-") as scratch:
        folder = RunFolder(Path(scratch))
        with open_target(placement, folder.path) as target:
            results = partial(folder.results, 0)
            left = run_on(target, assignment, results, lambda event: events.put(json.dumps(event)), orders)
        return left, folder.log(0).read_bytes() if folder.log(0).exists() else b""
