"""A simulated phone on a simulated meter, whose true energy and clock are known."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.csv

from tracemix.analysis.energy.result import Window
from tracemix.traces.power import PowerSeries


@dataclass(frozen=True)
class Bench:
    """The log's time is `offset_s + (1 + drift) * run time`."""

    seconds: float = 60
    hertz: float = 1000
    offset_s: float = 7.3217
    drift: float = 150e-6
    noise_w: float = 0.3
    ramp_s: float = 0.002
    seed: int = 0

    @property
    def pulses(self):
        return [Window(-2.0, -1.0), Window(self.seconds + 1, self.seconds + 2)]

    @property
    def summary(self):
        return {"duration_s": self.seconds, "pulses": [vars(pulse) for pulse in self.pulses]}

    def _load(self):
        """Corners of the true power: bursts of work, some as strong and as long as a pulse, and the pulses."""
        random = np.random.default_rng(self.seed)
        bursts = np.sort(random.uniform(0, self.seconds, (int(self.seconds / 2) + 1) * 2)).reshape(-1, 2)
        spans = [
            (self.pulses[0], 3.0),
            *((Window(*b), random.uniform(0.2, 3.2)) for b in bursts),
            (self.pulses[1], 2.7),
        ]
        corners = [
            corner
            for span, watts in spans
            if span.seconds > self.ramp_s
            for corner in (
                (span.start_s, 0),
                (span.start_s + self.ramp_s, watts),
                (span.end_s, watts),
                (span.end_s + self.ramp_s, 0),
            )
        ]
        times, watts = np.array(corners).T
        return np.maximum.accumulate(times), watts + 0.35

    @property
    def joules(self):
        times = np.linspace(0, self.seconds, 2_000_001)
        return float(np.trapezoid(np.interp(times, *self._load()), times))

    def series(self):
        t_s = np.arange(int((self.offset_s + self.seconds * (1 + self.drift) + 6) * self.hertz)) / self.hertz
        watts = np.interp((t_s - self.offset_s) / (1 + self.drift), *self._load())
        watts += np.random.default_rng(self.seed).normal(0, self.noise_w, len(t_s))
        return PowerSeries(t_s, watts)

    def write(self, path):
        """As a Monsoon at 4.2 V."""
        series = self.series()
        volts = (4.2 - series.watts * 0.01).round(3)
        columns = [(series.t_s * 1000).round(1), (series.watts / volts * 1000).round(3), volts]
        pyarrow.csv.write_csv(pa.table(columns, ["Time (ms)", "Main Current (mA)", "Main Voltage (V)"]), path)
        return path


def gauge_readings(seconds, watts=1.0, step_uah=1, every_s=10, scale=1, volts=4.0, **more):
    """The readings of a 4,300 mAh battery at 80%."""
    readings = []
    for t in [*np.arange(0, seconds, every_s).tolist(), seconds]:
        charge = (3_440_321 - watts * t / volts / 3600 * 1e6) // step_uah * step_uah
        reading = {"t_ns": int(t * 1e9), "charge_counter": int(charge * scale), "level_percent": round(charge / 43_000)}
        readings.append({**reading, "voltage_mv": volts * 1000, "plugged": False, "status": "discharging", **more})
    return readings
