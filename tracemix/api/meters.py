"""The joules of one run over one window from one meter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tracemix.analysis.conditions import network_of, readings_of
from tracemix.analysis.energy.estimate import TAILS_NS, estimate_energy
from tracemix.analysis.energy.gauge import gauge_energy
from tracemix.analysis.energy.logs import run_log_energy
from tracemix.analysis.energy.rails import run_rails_energy
from tracemix.analysis.energy.result import Energy, NoFigure, Window
from tracemix.analysis.energy.runs import check_free_of_pulses, check_unplugged
from tracemix.analysis.sides import Side
from tracemix.errors import UserError, suggest
from tracemix.recorder.formats.power.log import read_meter_log
from tracemix.recorder.formats.power.profile import read_power_profile
from tracemix.traces.file import read_trace
from tracemix.traces.power import PowerSeries
from tracemix.traces.run import REPLAYED, Run

METERS = ("log", "gauge", "rails", "estimate")
_ESTIMATE_COLUMNS = ("t_ns", "dur_ns", "kind", "resource", "amount")


@dataclass(frozen=True)
class Meter:
    """One of METERS, with what it needs. The fields are the options of `tracemix.energy`."""

    kind: str
    log: Path | None = None
    units: str | Mapping[str, str] | None = None
    columns: Sequence[str] = ()
    volts: float | None = None
    offset_s: float | None = None
    max_gap_s: float | None = None
    allow_plugged: bool = False
    power_profile: Path | None = None
    network: str | None = None

    def __post_init__(self) -> None:
        if self.kind not in METERS:
            raise UserError(f"'{self.kind}' is not a meter", suggest(self.kind, METERS))
        if self.network not in (None, *TAILS_NS):
            raise UserError(f"'{self.network}' is not a network", suggest(str(self.network), TAILS_NS))
        if self.volts is not None and not 0.5 <= self.volts <= 400:
            raise UserError(f"--voltage {self.volts:g} is not a supply's voltage", "Give it in volts, such as 4.2.")

    def series(self) -> PowerSeries:
        if self.log is None:
            raise UserError("No meter's log was given", "Name it with --log.")
        return read_meter_log(self.log, self.units, self.columns, self.volts)

    def estimate(self, side: Side, window: Window) -> Energy:
        if self.power_profile is None:
            raise UserError("An estimate needs the phone's power_profile.xml", "Name it with --power-profile.")
        network = self.network or ("cellular" if network_of(side.summary or {}) == "cellular" else "wifi")
        return estimate_energy(side, read_power_profile(self.power_profile), window, network, self.volts)


def whole_run(run: Run) -> Window:
    if not run.summary.get("duration_s"):
        raise UserError(f"The run in {run.folder}/ has no length, so it never began or ended", "Replay it again.")
    return Window(0.0, float(run.summary["duration_s"]))


def run_energy(run: Run, meter: Meter, window: Window | None = None) -> Energy:
    """The energy of `window`, in seconds since time zero and by default the whole run.

    Raises NoFigure, with the reason and any length needed, where a figure would mislead.
    """
    summary, window = run.summary, window or whole_run(run)
    if meter.kind == "estimate":
        # The engine's log has the states and all of the work; an outside recording may lack either.
        trace = read_trace(run.folder / REPLAYED, _ESTIMATE_COLUMNS)
        return meter.estimate(Side("run", trace, "replayed", summary), window)
    check_free_of_pulses(summary, window)
    if meter.kind == "rails":
        return run_rails_energy(readings_of(summary), window)
    if meter.kind == "gauge":
        check_unplugged(summary)
        return gauge_energy(readings_of(summary), window)
    if not meter.allow_plugged:
        check_unplugged(summary, "If the meter sees all of the phone's power anyway, pass --allow-plugged.")
    series = meter.series()
    if series.from_gauge:
        check_unplugged(summary)
    return run_log_energy(series, summary, window, meter.offset_s, meter.max_gap_s, meter.allow_plugged)


def meters_of(run: Run, meter: Meter) -> list[str]:
    """The meters that have anything to say about a run: those that the user gave, then the phone's own."""
    readings = readings_of(run.summary)
    present = {
        "log": meter.log,
        "estimate": meter.power_profile,
        "gauge": readings,
        "rails": any(reading.get("rails") for reading in readings),
    }
    if not any(present.values()):
        raise NoFigure(
            f"The run in {run.folder}/ has no readings of a battery or of power rails",
            "Give an outside meter's log with --log, or a power_profile.xml with --power-profile for an estimate.",
        )
    return [kind for kind, there in present.items() if there]
