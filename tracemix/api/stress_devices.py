"""The devices of a stress run: those on this computer, and those on the workers of a Dask scheduler."""

import json
import secrets
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tracemix.api.targets import LOCAL, Placement, open_target
from tracemix.errors import RunError, UserError, suggest
from tracemix.replayer.results import Results
from tracemix.replayer.stress.driving import ENGINE_PERIODS, Assignment, run_on
from tracemix.replayer.stress.steering import Device, Emit, Orders

MOST_DEVICES = 64
_POLL_S = 0.5
_CONNECT_S = 10

ResultsOf = Callable[[int], Path]
"""Makes and gives the folder for the engine's files of the device with this number."""


@contextmanager
def open_devices(
    names: Sequence[str],
    scheduler: str | None,
    placement: Placement,
    assignment: Assignment,
    folder: Path,
    results: ResultsOf,
) -> Iterator[list[Device]]:
    if scheduler is None:
        places = _checked([("", name) for name in names or [""]])
        yield [
            Device(
                label,
                partial(_run_here, replace(placement, device=name or None), assignment, folder, partial(results, i)),
            )
            for i, (label, (_, name)) in enumerate(zip(_labels(places), places, strict=True))
        ]
        return
    with _connect(scheduler) as client:
        workers = {str(facts["name"]): address for address, facts in client.scheduler_info(-1)["workers"].items()}
        places = _checked([place for name in names or [""] for place in _places(name, workers)])
        yield [
            Device(
                label,
                partial(
                    _run_there,
                    client,
                    workers[worker],
                    replace(placement, device=name or None),
                    assignment,
                    partial(results, i),
                ),
            )
            for i, (label, (worker, name)) in enumerate(zip(_labels(places), places, strict=True))
        ]


def _checked(places: list[tuple[str, str]]) -> list[tuple[str, str]]:
    phones = [place for place in places if place[1] != LOCAL]
    if len(set(phones)) < len(phones):
        raise UserError("--device names a phone twice", "Name each once.")
    if len(places) > MOST_DEVICES:
        raise UserError(f"A stress run takes at most {MOST_DEVICES} devices", "Name fewer.")
    return places


def _labels(places: Sequence[tuple[str, str]]) -> list[str]:
    """Names for the run, which may be published: no serial and no address."""
    labels = []
    for number, (worker, name) in enumerate(places, 1):
        label = (LOCAL if name == LOCAL else "phone") + (f" {number}" if len(places) > 1 else "")
        labels.append(f"{label} on {worker}" if worker and "://" not in worker else label)
    return labels


def _run_here(
    placement: Placement, assignment: Assignment, folder: Path, results: Callable[[], Path], emit: Emit, orders: Orders
) -> Results:
    with open_target(placement, folder) as target:
        return run_on(target, assignment, results, emit, orders)


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise UserError("--scheduler needs Dask", "Install it with: pip install 'tracemix[dask]'") from None
    try:
        return Client(scheduler, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as problem:
        raise UserError(
            f"No Dask scheduler answers at {scheduler}: {problem}", "Start one with `dask scheduler`."
        ) from None


def _places(name: str, workers: dict[str, str]) -> list[tuple[str, str]]:
    """WORKER/DEVICE is one device. DEVICE alone, or nothing, is that device on every worker."""
    if not workers:
        raise UserError("The scheduler has no workers", "Run `dask worker ADDRESS --name NAME` on each computer.")
    worker, _, device = name.rpartition("/")
    if worker and worker not in workers:
        raise UserError(f"The scheduler has no worker named '{worker}'", suggest(worker, workers))
    return [(each, device) for each in ([worker] if worker else sorted(workers))]


def _run_there(
    client: Any,
    worker: str,
    placement: Placement,
    assignment: Assignment,
    results: Callable[[], Path],
    emit: Emit,
    orders: Orders,
) -> Results:
    """Periods are kept as they come, so a worker that is lost leaves what it had reported."""
    from distributed import Queue

    name = f"tracemix-{secrets.token_hex(8)}"
    to_worker, from_worker = Queue(f"{name}-orders", client), Queue(f"{name}-events", client)
    # By address, so that a worker that is started again does not run it a second time.
    task = client.submit(_on_worker, name, placement, assignment, key=name, workers=[worker], retries=0)
    threading.Thread(target=_pass_on, args=[orders.get, to_worker.put], daemon=True).start()
    try:
        while True:
            was_done = task.done()
            try:
                event = json.loads(from_worker.get(timeout=_POLL_S))
            except TimeoutError:
                if was_done:
                    break
                if worker not in client.nthreads():
                    raise RunError("Its Dask worker was lost", "The periods that it had reported are kept.") from None
                continue
            if event["event"] in ("period", "change"):
                with (results() / ENGINE_PERIODS).open("a") as log:
                    log.write(json.dumps(event, separators=(",", ":")) + "\n")
            emit(event)
        left: Results
        left, whole_log = task.result()
    finally:
        orders.put("")
        task.cancel()
    (results() / ENGINE_PERIODS).write_bytes(whole_log)
    return left


def _pass_on(take: Callable[[], str], give: Callable[[str], None]) -> None:
    while line := take():
        give(line)
    give("")


def _on_worker(name: str, placement: Placement, assignment: Assignment) -> tuple[Results, bytes]:
    from distributed import Queue, get_client, secede

    # Gives up its slot, or two phones on a worker with one thread would wait for each other.
    secede()
    client, orders = get_client(), Orders()
    events = Queue(f"{name}-events", client)
    threading.Thread(target=_pass_on, args=[Queue(f"{name}-orders", client).get, orders.put], daemon=True).start()
    with tempfile.TemporaryDirectory(prefix="tracemix-") as folder:
        results = Path(folder)
        left = _run_here(
            placement, assignment, results, lambda: results, lambda event: events.put(json.dumps(event)), orders
        )
        log = results / ENGINE_PERIODS
        return left, log.read_bytes() if log.exists() else b""
