"""An estimate of energy by component, from a trace and a phone's power profile. It is never a measurement."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tracemix.analysis.curves import Curve, cumulative
from tracemix.analysis.energy.result import Energy, NoFigure, Steps, Window
from tracemix.analysis.measures import NOT_MEASURABLE, TITLES, rows_of, spans
from tracemix.analysis.radio import TailModel, active
from tracemix.analysis.sides import Side
from tracemix.analysis.wording import format_seconds
from tracemix.traces.events.rows import covered
from tracemix.traces.power import Floats, PowerProfile
from tracemix.traces.table import NET_KINDS, Ints
from tracemix.traces.totals import union
from tracemix.traces.units import MILLISECOND

NOMINAL_VOLTS = 3.7
TAILS_NS = {"wifi": 200 * MILLISECOND, "cellular": TailModel().tail_ns}
_NOT_IN_PROFILE = "not in the profile"
_NOT_MODELLED = ("file_read", "file_write", "frames", "sensor", "ble_scan", "nfc")
_FULL_BRIGHTNESS = 255
_STEPS = 1000

Intervals = tuple[Ints, Ints]


@dataclass(frozen=True)
class _Model:
    """Each component gives the mA·s drawn in each step of time, or why it cannot."""

    side: Side
    profile: PowerProfile
    edges_ns: Floats

    def seconds(self, curve: Curve) -> Floats:
        return np.diff(curve.at(self.edges_ns)) / 1e9

    def during(self, intervals: Intervals) -> Floats:
        starts, ends = union(*intervals)
        return self.seconds(cumulative(starts, ends - starts, ends - starts))

    @cached_property
    def bursts(self) -> tuple[Curve, Intervals]:
        """The CPU time done, and when any thread was at work."""
        trace = self.side.trace
        rows = rows_of(trace, "cpu")
        starts, ends = spans(trace, rows)
        amounts = trace.ints("amount")[rows]
        durations = np.where(ends > starts, ends - starts, amounts)
        return cumulative(starts, durations, amounts), union(starts, starts + durations)

    def running(self, *states: str) -> Floats:
        """The seconds of each step in which any core ran, or one of `states` held."""
        work, busy = self.bursts
        held = union(*spans(self.side.trace, rows_of(self.side.trace, *states)))
        edges = np.union1d(self.edges_ns, np.concatenate([*held, *busy]))
        ran = np.where(covered(*held, edges[:-1].astype(np.int64)), np.inf, np.diff(work.at(edges)))
        return self.seconds(Curve(edges, np.append(0, np.cumsum(np.minimum(ran, np.diff(edges))))))

    def base(self) -> Floats | str:
        ma = self.profile.suspend_ma
        return _NOT_IN_PROFILE if ma is None else ma * np.diff(self.edges_ns) / 1e9

    def awake(self) -> Floats | str:
        kinds = [kind for kind in ("wakelock", "screen") if not self.side.lacks(kind)]
        lacking = None if kinds else self.side.lacks("cpu")
        if lacking or self.profile.awake_ma is None:
            return lacking or _NOT_IN_PROFILE
        return self.profile.awake_ma * self.running(*kinds)

    def cpu(self) -> Floats | str:
        if self.side.lacks("cpu") or self.profile.cpu_core_ma is None:
            return self.side.lacks("cpu") or _NOT_IN_PROFILE
        return self.profile.cpu_core_ma * self.seconds(self.bursts[0]) + self.profile.cpu_running_ma * self.running()

    def screen(self) -> Floats | str:
        trace, on_ma, full_ma = self.side.trace, self.profile.screen_on_ma, self.profile.screen_full_ma
        if self.side.lacks("screen") or on_ma is None or full_ma is None:
            return self.side.lacks("screen") or _NOT_IN_PROFILE
        rows = rows_of(trace, "screen")
        starts, ends = spans(trace, rows)
        # There is one screen: where rows overlap, the earlier one counts.
        starts = np.maximum(starts, np.append(0, np.maximum.accumulate(ends))[:-1])
        durations = (ends - starts).clip(0)
        level = trace.ints("amount")[rows]
        brightness = np.where(level > 0, level.clip(max=_FULL_BRIGHTNESS) / _FULL_BRIGHTNESS, 0.5)
        lit = self.seconds(cumulative(starts, durations, np.rint(durations * brightness).astype(np.int64)))
        return on_ma * self.during((starts, starts + durations)) + full_ma * lit

    def gps(self) -> Floats | str:
        trace = self.side.trace
        if self.side.lacks("location") or self.profile.gps_ma is None:
            return self.side.lacks("location") or _NOT_IN_PROFILE
        rows = rows_of(trace, "location")
        no_gps = np.asarray(trace.names("resource").str.startswith(("network/", "passive/")), bool)
        return self.profile.gps_ma * self.during(spans(trace, rows[~no_gps[trace.codes("resource")[rows]]]))

    def radio(self, network: str) -> Floats | str:
        ma = self.profile.wifi_ma if network == "wifi" else self.profile.cellular_ma
        lacking = self.side.lacks("net_send") or self.side.lacks("net_recv")
        if lacking or ma is None:
            return lacking or _NOT_IN_PROFILE
        on = active(self.side.trace, NET_KINDS, TAILS_NS[network])
        return f"{NOT_MEASURABLE}: its samples are too coarse" if on is None else ma * self.during(on)


def estimate_energy(side: Side, profile: PowerProfile, window: Window, network: str, volts: float | None) -> Energy:
    volts = volts or NOMINAL_VOLTS
    edges_s = np.linspace(window.start_s, window.end_s, _STEPS + 1)
    model = _Model(side, profile, edges_s * 1e9)
    components: dict[str, Callable[[], Floats | str]] = {
        "suspend": model.base,
        "awake": model.awake,
        "cpu": model.cpu,
        "screen": model.screen,
        "gps": model.gps,
        network: lambda: model.radio(network),
    }
    parts: dict[str, float | str] = {}
    joules = np.zeros(_STEPS)
    for name, component in components.items():
        charge = component()
        if isinstance(charge, str):
            parts[name] = charge
            continue
        joules += charge * volts / 1000
        parts[name] = float(charge.sum()) * volts / 1000
    if all(isinstance(part, str) for name, part in parts.items() if name != "suspend"):
        raise NoFigure("The trace recorded nothing that the profile gives a current for", "Record CPU or states.")
    parts |= {TITLES[kind].lower(): "not modelled" for kind in _NOT_MODELLED if len(rows_of(side.trace, kind))}
    assumptions = (
        f"The estimate assumes {volts:g} V, all CPU time on the fastest core at top speed, half brightness where it "
        f"is unknown, and {network} with a tail of {format_seconds(TAILS_NS[network] / 1e9)}."
    )
    return Energy(
        f"estimate from {profile.name}",
        "none (a model, not a measurement)",
        window,
        float(joules.sum()),
        Steps(edges_s, joules / np.diff(edges_s)),
        estimate=True,
        components=parts,
        notes=[assumptions],
    )
