"""A phone as a target: gets it ready, finds it a remote host, and sees a run through."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from typing import Any

from tracemix.device import control
from tracemix.device.link import PhoneLost
from tracemix.device.phone import Phone
from tracemix.errors import RunError, TracemixError, UserError
from tracemix.remote_host.client import standalone_client
from tracemix.replayer.drive import keep_host_report
from tracemix.replayer.phone import app, grants, launch, network, speed
from tracemix.replayer.phone.facts import CALLED_OFF
from tracemix.replayer.phone.gaps import gaps
from tracemix.replayer.phone.install import bundled_version
from tracemix.replayer.phone.run import KIND, RARE_LOOK_S, PhoneRun
from tracemix.replayer.target import PULSES_S, TARGET_FACTS, Job, Needs, Route
from tracemix.traces.outputs import write_json
from tracemix.traces.units import format_bytes

log = logging.getLogger("tracemix")

SPARE_BYTES = 16 << 20
RETURN_PATIENCE_S = 60.0
STOP_PATIENCE_S = 30.0


@dataclass(frozen=True)
class Options:
    host: str | None = None
    network: str | None = None
    unplugged: bool = False
    adb_reverse: bool = False

    def __post_init__(self) -> None:
        for name in ("host", "network", "unplugged"):
            if self.adb_reverse and getattr(self, name):
                raise UserError(f"--adb-reverse does not go with --{name}", "Leave one of them out.")


@dataclass(frozen=True)
class Observer:
    """Records a run from outside. `begin` comes before its start and adds to its plan; `end` once it is fetched."""

    begin: Callable[[PhoneRun], dict[str, int]] = lambda run: {}
    end: Callable[[PhoneRun], None] = lambda run: None


class PhoneTarget:
    runtime = speed.RUNTIME

    def __init__(self, phone: Phone, options: Options, observer: Observer | None = None) -> None:
        self._phone, self._options, self._observer = phone, options, observer or Observer()
        self._standalone = standalone_client(options.host) if options.host else None
        self._needs = Needs(0)
        self._probe: dict[str, Any] = {}
        self._notes: list[str] = []
        self._trial = ExitStack()
        self._stopping = threading.Event()
        self._longest_pause_s = RARE_LOOK_S

    def describe(self) -> dict[str, Any]:
        return {"kind": "phone", **self._phone.describe(), "app": bundled_version()}

    def cpu_speed(self) -> float:
        return speed.cpu_speed(self._phone)[self.runtime]

    def prepare(self, needs: Needs) -> None:
        if needs.udp and self._options.adb_reverse:
            raise UserError("The workload uses UDP, which adb does not carry", "Leave out --adb-reverse.")
        screen = any(kind in ("screen", "foreground", "frames") for kind, _ in needs.states)
        self._needs, self._probe = needs, grants.ready_app(self._phone, screen=screen)
        wanted = sum(needs.disk_bytes.values()) + needs.results_bytes + SPARE_BYTES
        if wanted > (free := self._probe["free_bytes"]["data"]):
            raise UserError(
                f"The phone's storage is full: the dummy files and the log need {format_bytes(wanted)}, "
                f"and {format_bytes(free)} are free",
                "Delete files on the phone, or shrink the dummy files with --scale file=0.1.",
            )
        for gap in gaps(self._probe, needs.states):
            log.warning("Will not be exercised: %s. %s.", gap.cause, gap.remedy)
        self._notes = grants.hold_off_savers(self._phone, needs, self._probe)

    @contextmanager
    def route(self) -> Iterator[Route]:
        options = self._options
        with ExitStack() as stack:
            client = self._standalone
            if client is None:
                address = "127.0.0.1" if options.adb_reverse else network.own_address(self._probe, options.network)
                client = stack.enter_context(network.own_host(address, detached=options.unplugged))
            if options.adb_reverse:
                self._phone.changes.reverse(client.port)
            stack.enter_context(self._trial).enter_context(
                network.reached(self._phone, client, options.network, udp=self._needs.udp, is_own=not options.host)
            )
            yield Route(client, client.address, client.port)

    def reach(self, port: int) -> int:
        # A run with a live link can end at any moment, and keeps the phone awake anyway.
        self._longest_pause_s = 1.0
        self._phone.changes.reverse(port)
        return port

    def stop(self) -> None:
        self._stopping.set()

    def execute(self, job: Job) -> bool:
        self._trial.close()
        run = self._write_down(job)
        try:
            entries = {**job.entries, **self._observer.begin(run)}
            launch.start(run, entries, self._options.network, unplugged=self._options.unplugged)
        except (TracemixError, KeyboardInterrupt) as error:
            run.close()
            write_json(job.results / TARGET_FACTS, {"faults": [str(error) or CALLED_OFF]})
            return True
        try:
            return self._see_through(run, job)
        except (RunError, KeyboardInterrupt) as error:
            # The remote host ends with this error, and `collect` will want its account.
            if job.route and job.host_run:
                keep_host_report(job.route.client, job.host_run, job.results)
            collect = "then fetch the results with `tracemix collect`."
            if isinstance(error, PhoneLost):
                raise RunError("The phone was disconnected during the run", f"Plug it in, {collect}") from None
            if isinstance(error, RunError):
                raise RunError(error.cause, f"{error.remedy.rstrip('.')}, {collect}") from None
            raise

    def _write_down(self, job: Job) -> PhoneRun:
        details = {
            "id": app.new_job(self._phone, "replay").id,
            "output": str(job.folder.absolute()),
            "duration_s": self._needs.duration_ns / 1e9,
            "pulses_s": PULSES_S if "pulse_ns" in job.entries else 0,
            "notes": self._notes,
            "adb_reverse": self._options.adb_reverse,
            "host": job.route and asdict(job.route.client),
            "host_run": job.host_run,
        }
        run = PhoneRun(self._phone, self._phone.jobs.add(KIND, details, detached=self._options.unplugged))
        run.keep_folder(job.results)
        return run

    def _see_through(self, run: PhoneRun, job: Job) -> bool:
        with suppress(KeyboardInterrupt):
            self._follow(run)
        if self._options.unplugged and not self._phone.is_connected():
            return False
        if not run.on_phone.status().has_ended:
            log.info("Stopping.")
            app.stop(self._phone)
            if not control.wait_for(lambda: run.on_phone.status().has_ended, STOP_PATIENCE_S):
                app.kill(self._phone)
        run.fetch(run.on_phone.status(), job.results)
        self._observer.end(run)
        run.close()
        return True

    def _follow(self, run: PhoneRun) -> None:
        """Return with the run ended, or when asked to stop. A pulled cable does not end a run."""
        if self._options.unplugged and launch.let_go(run, self._stopping):
            run.await_return(self._stopping)
        while not self._stopping.is_set():
            try:
                run.await_end(self._stopping, self._longest_pause_s)
                return
            except PhoneLost:
                run.note("The adb link was lost during the run.")
                log.warning("The phone was disconnected. The run goes on: plug the phone in again.")
                patience_s = max(0.0, run.ends_at - time.monotonic()) + RETURN_PATIENCE_S
                if not control.wait_until_back(self._phone, None if self._options.unplugged else patience_s):
                    raise
