"""What parsers hand to analysis: a meter's power over time, and a phone's power profile."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_CHUNK = 1 << 16  # keeps temporaries in the cache


@dataclass(frozen=True)
class PowerSeries:
    """At least two samples, at strictly rising times. Power is straight between them, and positive when drawn."""

    t_s: Floats
    watts: Floats
    meter: str = "meter log"
    from_gauge: bool = False  # a phone's own gauge repeats its last value until it has a new one
    unix_offset_s: float | None = None  # added to t_s gives Unix time, where the log has it
    plugged_s: Floats | None = None  # the samples at which a charger fed the phone, where the log says
    notes: tuple[str, ...] = ()

    @cached_property
    def _joules_at_samples(self) -> Floats:
        joules = np.zeros(len(self.t_s))
        for first in range(0, len(joules) - 1, _CHUNK):
            t_s, watts = self.t_s[first : first + _CHUNK + 1], self.watts[first : first + _CHUNK + 1]
            joules[first + 1 : first + _CHUNK + 1] = np.diff(t_s) * (watts[1:] + watts[:-1]) / 2
        return np.cumsum(joules, out=joules)

    @cached_property
    def interval_s(self) -> float:
        """The usual time between samples."""
        stride = max(1, len(self.t_s) // 100_000)
        return float(np.median(self.t_s[1::stride] - self.t_s[:-1:stride]))

    @cached_property
    def update_s(self) -> float:
        """The mean time between new values: a logger may ask more often than its gauge measures."""
        if not self.from_gauge:
            return self.interval_s
        changes = int(np.count_nonzero(self.watts[1:] != self.watts[:-1]))
        return max(self.interval_s, float(self.t_s[-1] - self.t_s[0]) / (changes + 1))

    def joules_until(self, t_s: Floats) -> Floats:
        """The trapezoid integral from the first sample to each time."""
        t_s = t_s.clip(self.t_s[0], self.t_s[-1])
        before = (np.searchsorted(self.t_s, t_s, side="right") - 1).clip(0, len(self.t_s) - 2)
        since = t_s - self.t_s[before]
        rise = self.watts[before + 1] - self.watts[before]
        slope = rise / (self.t_s[before + 1] - self.t_s[before])
        return np.asarray(self._joules_at_samples[before] + since * (self.watts[before] + slope * since / 2))

    def joules(self, start_s: float, end_s: float) -> float:
        return float(np.diff(self.joules_until(np.array([start_s, end_s])))[0])

    def means(self, edges_s: Floats) -> Floats:
        """The mean power between each two neighbouring times."""
        return np.diff(self.joules_until(edges_s)) / np.diff(edges_s)

    def around(self, start_s: float, end_s: float) -> slice:
        """The fewest samples that span a window, as far as there are any."""
        first = int(np.searchsorted(self.t_s, start_s, side="right")) - 1
        return slice(max(first, 0), int(np.searchsorted(self.t_s, end_s)) + 1)


@dataclass(frozen=True)
class PowerProfile:
    """Currents in mA, each on top of those that it implies. None is a value that the profile lacks."""

    name: str
    suspend_ma: float | None
    awake_ma: float | None
    cpu_running_ma: float  # once, while any core runs
    cpu_core_ma: float | None  # the fastest core at its top speed
    screen_on_ma: float | None
    screen_full_ma: float | None
    gps_ma: float | None
    wifi_ma: float | None
    cellular_ma: float | None
