"""The energy of a run, of a meter's log or of a Perfetto trace, or an estimate for a trace."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tracemix.analysis.conditions import run_warnings
from tracemix.analysis.energy.logs import log_energy
from tracemix.analysis.energy.rails import traced_rails_energy
from tracemix.analysis.energy.result import Energy, NoFigure, Window
from tracemix.analysis.energy.runs import pulses_of
from tracemix.analysis.measures import COLUMNS_USED
from tracemix.analysis.pictures import is_picture
from tracemix.analysis.sides import Side
from tracemix.api.inputs import TraceOrRun, check_spares_inputs, path_of
from tracemix.api.meters import Meter, meters_of, run_energy, whole_run
from tracemix.api.options import duration_ns
from tracemix.api.sides import load_side
from tracemix.errors import UserError
from tracemix.traces.file import read_trace
from tracemix.traces.outputs import PathLike, check_output, check_output_folder, whole_folder
from tracemix.traces.run import REPLAYED, REPORT, Run, read_run

Time = str | float


@dataclass(frozen=True)
class _Span:
    start_s: float | None
    end_s: float | None

    def within(self, whole: Window) -> Window:
        start_s = whole.start_s if self.start_s is None else self.start_s
        end_s = whole.end_s if self.end_s is None else self.end_s
        if end_s <= start_s:
            raise UserError(f"There is no time between {start_s:g} s and {end_s:g} s", "Check --start and --end.")
        return Window(start_s, end_s)


@dataclass(frozen=True)
class _Found:
    energy: Energy
    side: Side | None = None
    others: list[dict[str, Any]] = field(default_factory=list)
    summary: Mapping[str, Any] = field(default_factory=dict)


def energy(
    source: TraceOrRun,
    output: PathLike | None = None,
    *,
    meter: str | None = None,
    log: PathLike | None = None,
    power_profile: PathLike | None = None,
    start: Time | None = None,
    end: Time | None = None,
    units: str | Mapping[str, str] | None = None,
    columns: Sequence[str] = (),
    voltage: float | None = None,
    offset: float | None = None,
    max_gap: Time | None = None,
    allow_plugged: bool = False,
    network: str | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """`joules` and `mean_watts`, with the `meter` and its `resolution`. Where a figure would mislead, UserError.

    A run is measured by `log`, else estimated by `power_profile`, else measured by the phone's gauge or rails;
    `meter` picks one, and the others' results are under `other_meters`. `output` is a picture of power against
    the actions, or a folder for a report. docs/energy.md explains the other options.
    """
    if offset is not None and not math.isfinite(offset):
        raise UserError(f"--offset is {offset}", "Give a number of seconds.")
    given = Meter(
        meter or "log",
        log=Path(log) if log else None,
        units=units,
        columns=columns,
        volts=voltage,
        offset_s=offset,
        max_gap_s=_seconds("--max-gap", max_gap),
        allow_plugged=allow_plugged,
        power_profile=Path(power_profile) if power_profile else None,
        network=network,
    )
    span = _Span(_seconds("--start", start), _seconds("--end", end))
    if output is not None:
        check_spares_inputs(output, [source, log, power_profile])
        (check_output if is_picture(output) else check_output_folder)(output, force)
    path = path_of(source)
    if isinstance(source, Run) or (path and path.is_dir()):
        found = _of_run(source if isinstance(source, Run) else read_run(path or ""), given, span, meter)
    else:
        found = _of_file(source, given, span, meter)
    name = Path(os.path.abspath(path)).name if path else "the trace"
    result = {**found.energy.as_json(), "other_meters": found.others, "warnings": run_warnings(name, found.summary)}
    return result if output is None else result | _write(found, result, name, Path(output), force)


def _seconds(option: str, value: Time | None) -> float | None:
    return None if value is None else duration_ns(option, value) / 1e9


def _of_run(run: Run, given: Meter, span: _Span, only: str | None) -> _Found:
    window = span.within(whole_run(run))
    outcomes: dict[str, Energy | NoFigure] = {}
    for kind in [only] if only else meters_of(run, given):
        try:
            outcomes[kind] = run_energy(run, replace(given, kind=kind), window)
        except NoFigure as refusal:
            if kind in ("log", "estimate"):  # the user asked for these: no other meter stands in
                raise
            outcomes[kind] = refusal
    best = next((outcome for outcome in outcomes.values() if isinstance(outcome, Energy)), None)
    if best is None:
        first, *more = (outcome for outcome in outcomes.values() if isinstance(outcome, NoFigure))
        raise NoFigure(first.cause, " ".join([first.remedy, *map(str, more)]), first.needed_s)
    others = [
        outcome.as_json()
        if isinstance(outcome, Energy)
        else {"meter": kind, "joules": None, "reason": str(outcome), "needed_s": outcome.needed_s}
        for kind, outcome in outcomes.items()
        if outcome is not best
    ]
    logged = (run.folder / REPLAYED).exists()  # a stress run logs no single actions
    side = Side("run", read_trace(run.folder / REPLAYED, COLUMNS_USED), "replayed", run.summary) if logged else None
    return _Found(best, side, others, run.summary)


def _of_file(source: TraceOrRun, given: Meter, span: _Span, only: str | None) -> _Found:
    path, head = path_of(source), b""
    if given.log or given.offset_s is not None:
        raise UserError("--log and --offset place a log against a run", "Name the run's folder, or the log alone.")
    if isinstance(source, str | os.PathLike) and path and path.is_file():
        with path.open("rb") as file:
            head = file.read(1 << 16)
    if not path or not head or head.startswith(b"PAR1"):
        if path and path.is_file() and not path.stat().st_size:
            raise UserError(f"{path} is empty", "Check that the meter recorded.")
        side = load_side(source)
        _check_only(only, "estimate")
        return _Found(given.estimate(side, span.within(Window(0.0, side.trace.meta.duration_ns / 1e9))), side)
    if given.power_profile:
        raise UserError(f"An estimate needs a trace or a run, and {path} is neither", "Run tracemix import on it.")
    from tracemix.recorder.formats.perfetto.stream import is_perfetto

    if is_perfetto(head):
        _check_only(only, "rails")
        return _Found(_of_perfetto(path, span))
    _check_only(only, "log")
    series = replace(given, log=path).series()
    window = span.within(Window(float(series.t_s[0]), float(series.t_s[-1])))
    measured = log_energy(series, window, max_gap_s=given.max_gap_s, plugged=given.allow_plugged)
    if series.from_gauge and series.plugged_s is None:
        unknown = "The log does not say whether a charger was attached; the figure holds only if none was."
        measured = replace(measured, notes=[*measured.notes, unknown])
    return _Found(measured)


def _check_only(asked: str | None, possible: str) -> None:
    if asked not in (None, possible):
        raise UserError(f"This file gives no figure by the meter '{asked}', only by '{possible}'", "Leave out --meter.")


def _of_perfetto(path: Path, span: _Span) -> Energy:
    from tracemix.recorder.formats.perfetto.power import read_power  # protobuf is slow to load

    if span != _Span(None, None):
        raise UserError("A Perfetto trace's rails are summed over the whole trace", "Leave out --start and --end.")
    rails = read_power(path).rails
    if rails.empty:
        raise NoFigure(
            f"{path.name} holds no power rails",
            "Record android.power with collect_power_rails, on a phone that has them.",
        )
    return traced_rails_energy(rails)


def _write(found: _Found, result: Mapping[str, Any], name: str, output: Path, force: bool) -> dict[str, str]:
    # A figure alone needs no matplotlib.
    from tracemix.analysis.energy.report import power_figure, write_energy_report
    from tracemix.analysis.style import save_figure

    figure = power_figure(found.energy, found.side, pulses_of(found.summary))
    if is_picture(output):
        save_figure(figure, output)
        return {"output": os.fspath(output), "report": os.fspath(output)}
    with whole_folder(output, force) as partial:
        write_energy_report(result, figure, name, partial)
    return {"output": os.fspath(output), "report": os.fspath(output / REPORT)}
