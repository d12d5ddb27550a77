"""Fires a trace's sequences at a controlled rate, on phones or on this computer."""

import logging
import sys
import threading
import webbrowser
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import yaml

from tracemix.api.inputs import TraceLike, check_spares_inputs, load_cited
from tracemix.api.options import RunOptions
from tracemix.api.replay import collectable, discard, opening_summary
from tracemix.api.stress_devices import open_devices
from tracemix.api.stress_folder import RunFolder
from tracemix.api.targets import Placement
from tracemix.errors import UserError
from tracemix.replayer.results import Results, read_results
from tracemix.replayer.stress.config import MAX_RATE, Bar, StressConfig, load_config, parse_bar
from tracemix.replayer.stress.driving import Assignment
from tracemix.replayer.stress.live.server import live_page
from tracemix.replayer.stress.live.state import LiveState
from tracemix.replayer.stress.live.terminal import terminal_view
from tracemix.replayer.stress.plan import StressPlan, make_stress_plan
from tracemix.replayer.stress.search import Search
from tracemix.replayer.stress.steering import Device, Steering
from tracemix.replayer.stress.summary import REPEAT, conclude
from tracemix.replayer.stress.trials import Trials, search_config
from tracemix.traces.file import read_trace, write_trace
from tracemix.traces.outputs import PathLike, check_output_folder, output_folder, releasing, write_text
from tracemix.traces.run import WORKLOAD, Run, write_run
from tracemix.traces.scaling import parse_scale
from tracemix.traces.settings import check_settings
from tracemix.traces.units import SECOND, format_duration

log = logging.getLogger("tracemix")

_SEARCH_DEFAULTS = {"duration": "1s", "start": 10}


def stress(
    trace: TraceLike,
    config: PathLike | Mapping[str, Any] | None,
    output: PathLike,
    *,
    device: str | Sequence[str] | None = None,
    scale: str | Mapping[str, float] | None = None,
    find_limit: str | None = None,
    live: bool = False,
    cpu: str = "work",
    cpu_speed: float | str | None = None,
    host: str | None = None,
    network: str | None = None,
    adb_reverse: bool = False,
    scratch: PathLike | None = None,
    scheduler: str | None = None,
    report: bool = True,
    force: bool = False,
) -> Run:
    """Fire the sequences of `trace` as `config`, a YAML file or a mapping, says. The run goes into the folder `output`.

    `device` is "local" or a serial, or several. `find_limit`, such as "20ms,1%", searches for the highest rate that
    keeps that p99 delay and share of failures. A run with failures is returned like any other: look at `Run.ok`.
    """
    options = check_settings({"cpu": cpu, "network": network, "cpu_speed": cpu_speed}, RunOptions, "stress")
    bar, factors = None if find_limit is None else parse_bar(find_limit), parse_scale(scale)
    settings = _configuration(config, bar)
    path = check_output_folder(output, force)
    recorded = load_cited(trace)
    check_spares_inputs(output, [recorded, None if isinstance(config, Mapping) else config])
    plan = make_stress_plan(recorded, settings, factors, steered=live or bar is not None)
    _announce(plan, bar)

    shown = plan.schedule.as_settings([], settings.duration) | {"scale": factors.model_dump(), "cpu": options.cpu}
    if find_limit is not None:
        shown = {**shown, "duration": None, "model": None, "find_limit": find_limit}
    summary = {
        "kind": "stress",
        **opening_summary(recorded, shown | {"network": options.network, "own_host": not host}),
    }
    summary["workload"] |= {
        "sequences": plan.program.sequences,
        "sequences_per_s": plan.schedule.recorded_rate,
        "padding_bytes": plan.program.padding_bytes,
    }
    names = [
        name.strip() for part in ([device] if isinstance(device, str) else device or []) for name in part.split(",")
    ]
    placement = Placement(
        None, host, options.network, adb_reverse=adb_reverse, scratch=Path(scratch) if scratch else None
    )
    assignment = Assignment(plan, recorded.meta, options.cpu, options.cpu_speed, live, searching=bar is not None)
    trials = None if bar is None else _trials(plan, bar)

    def make_folder() -> None:
        output_folder(path, force)
        made.set()
        write_trace(recorded, path / WORKLOAD)
        write_text(path / REPEAT, yaml.safe_dump(plan.schedule.as_settings(plan.schedule.changes, settings.duration)))
        write_run(path, summary | {"devices": [{"name": each.name} for each in devices]})

    folder, made = RunFolder(path, make_folder), threading.Event()
    with releasing(path):
        with open_devices(names, scheduler, placement, assignment, folder) as devices:
            try:
                _steer(devices, plan, summary["workload"]["name"], trials, live)
            except BaseException:
                if made.is_set() and not any(each.started for each in devices):
                    discard(path)
                raise
        with collectable(path):
            run = _finish(folder, summary, plan, devices, trials.result(plan.program.sequences) if trials else None)
            return with_stress_report(run) if report else run


def finish_stress(run: Run) -> Run:
    """Complete a stress run whose command has gone, from the files in its folder alone. A search gets no limit."""
    folder, scale = RunFolder(run.folder), parse_scale(run.summary["settings"]["scale"])
    plan = make_stress_plan(read_trace(run.folder / WORKLOAD), load_config(run.folder / REPEAT), scale, steered=False)
    devices = []
    for number, entry in enumerate(run.summary["devices"]):
        facts, left = folder.facts(number), read_results(folder.results(number))
        if facts.get("device", {}).get("kind") == "phone" and not folder.log(number).exists():
            raise UserError(f"The periods of {entry['name']} are still on it", "Run `tracemix collect` alone first.")
        devices.append(Device(entry["name"], lambda *_: Results({}, {}, {}), results=left, facts=facts))
    return _finish(folder, run.summary, plan, devices, None)


def _finish(
    folder: RunFolder,
    summary: dict[str, Any],
    plan: StressPlan,
    devices: Sequence[Device],
    limit: dict[str, Any] | None,
) -> Run:
    logs = [folder.log(i) for i in range(len(devices))]
    run = write_run(folder.path, summary | conclude(folder.path, plan, devices, logs, limit))
    folder.tidy()
    return run


def with_stress_report(run: Run) -> Run:
    # Imported late: matplotlib would delay time zero by most of a second.
    from tracemix.analysis.stress_report import write_stress_report

    write_stress_report(run)
    return run


def _configuration(config: PathLike | Mapping[str, Any] | None, bar: Bar | None) -> StressConfig:
    if bar is not None:
        return search_config(load_config({} if config is None else config, _SEARCH_DEFAULTS), bar)
    if config is None:
        raise UserError(
            "A stress run needs a configuration",
            "Pass --config FILE.yaml, with lines such as `duration: 30s` and `start: 2x`, or search with --find-limit.",
        )
    return load_config(config)


def _trials(plan: StressPlan, bar: Bar) -> Trials:
    schedule, config = plan.schedule, plan.schedule.config
    start = schedule.segments[0][1]
    most = max(start, schedule.level(config.max, "max")) if config.max else MAX_RATE
    return Trials(Search(bar, start, min(start, SECOND / config.period), most), config.period)


def _announce(plan: StressPlan, bar: Bar | None) -> None:
    config, count = plan.schedule.config, plan.program.sequences
    unused = {"constant": ("step", "range", "max"), "linear": ("range",), "random": ("step",)}[config.model_name]
    if bar is None and (ignored := [key for key in unused if getattr(config, key) is not None]):
        log.warning("The %s model does not use: %s.", config.model_name, ", ".join(ignored))
    what = "its one sequence" if count == 1 else f"its {count:,} sequences in turn"
    span = (
        f"for {format_duration(config.duration)}" if bar is None else f"in trials of {format_duration(config.period)}"
    )
    longest = format_duration(int(plan.program.length_ns.max()))
    log.info("Firing %s, %s, %s.", what, config.mode, span)
    if plan.program.length_ns.max() > SECOND:
        log.info("The longest sequence took %s as recorded, and the run waits for the last to end.", longest)


def _steer(devices: Sequence[Device], plan: StressPlan, title: str, trials: Trials | None, live: bool) -> None:
    state = LiveState(title, plan.schedule.unit, None if trials else plan.schedule.config.duration / SECOND)
    steering = Steering(devices, plan.schedule, state, trials)
    with ExitStack() as views:
        if live:
            address = views.enter_context(live_page(state, steering.change, steering.stop))
            # A warning, so that a caller who has not set up logging sees it too.
            log.warning("Live page: %s", address)
            if sys.stderr.isatty():
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        views.enter_context(terminal_view(state))
        steering.run()
