"""Takes a stress plan through one target, with a link to its engine for events and orders."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from tracemix.errors import TracemixError
from tracemix.replayer.drive import drive, hosted, job_for
from tracemix.replayer.lifeline import Lifeline
from tracemix.replayer.results import Results, read_results
from tracemix.replayer.speed import reference_speed
from tracemix.replayer.stress.plan import StressPlan
from tracemix.replayer.stress.steering import Emit, Event, Orders
from tracemix.replayer.target import Job, Target
from tracemix.traces.table import KIND_CODE, Meta

ENGINE_PERIODS = "periods.jsonl"
_NOMINAL_SPEED = 10**8
_CHECK_HOST, _DONE = "check host", "done"


@dataclass(frozen=True, eq=False)
class Assignment:
    """What each device gets. A phone reports its periods as they end only to a live page or a search."""

    plan: StressPlan
    meta: Meta
    cpu: str
    cpu_speed: float | None
    live: bool
    searching: bool


def run_on(target: Target, assignment: Assignment, results: Callable[[], Path], emit: Emit, orders: Orders) -> Results:
    """Run to the end. `results` makes the folder for the engine's files, and is called once the device is ready."""
    plan, device = assignment.plan, target.describe()
    target.prepare(plan.needs)
    has_bursts = (plan.program.entries["op"] == KIND_CODE["cpu"]).any()
    speed = reference_speed(assignment.meta, target, assignment.cpu_speed) if has_bursts else None
    is_phone = device.get("kind") != "computer"
    live_link = assignment.live or (assignment.searching and is_phone)
    emit({"event": "facts", "facts": {"device": device, "cpu_speed": speed, "live_link": live_link}})
    entries, script = plan.for_one_device()
    entries |= {
        "iterations_per_s": speed["iterations_per_s"] if speed else _NOMINAL_SPEED,
        "cpu": assignment.cpu,
        "linked": int(live_link or not is_phone),
    }

    def take(line: str) -> None:
        event = _event(line)
        emit(event)
        if event["event"] == "period" and event["counts"]["network"] and orders.empty():
            orders.put(_CHECK_HOST)

    with hosted(target, script) as hosting, Lifeline(take) as lifeline:
        job = job_for(entries | lifeline.entries(target.reach(lifeline.port)), script, hosting, results())
        threading.Thread(target=_obey, args=[orders, lifeline, job, emit], daemon=True).start()
        try:
            drive(target, job, plan.needs.duration_ns)
        finally:
            orders.put(_DONE)
    left = read_results(job.results)
    if failure := left.failure_to_start():
        raise failure
    return left


def _event(line: str) -> Event:
    word, _, rest = line.partition(" ")
    with suppress(ValueError):
        return dict(json.loads(line)) if line.startswith("{") else {"event": word, "lead_ns": int(rest)}
    return {"event": "cut off"}


def _obey(orders: Orders, lifeline: Lifeline, job: Job, emit: Emit) -> None:
    while (order := orders.get()) != _DONE:
        if order == "stop":
            lifeline.cut()
        elif order == "host":
            emit({"event": "host", "busy_s": _host_busy_s(job)})
        elif order != _CHECK_HOST:
            lifeline.send(order)
        elif _host_busy_s(job) is None:
            # Connections break and the host does not answer: all further periods would only count failures.
            lifeline.cut()


def _host_busy_s(job: Job) -> float | None:
    """How long the remote host has worked or waited for a core, if there is one and it answers."""
    if job.route is None or job.host_run is None:
        return None
    try:
        report = replace(job.route.client, timeout_s=10).report(job.host_run)
    except TracemixError:
        return None
    return float((report["cpu_s"] or 0) + (report["cpu_wait_s"] or 0))
