"""Whole experiments on simulated meters, through the real schedule, meters' arithmetic and statistics."""

from dataclasses import dataclass

import numpy as np

from tests.analysis.meters import gauge_readings
from tracemix.analysis.energy.gauge import gauge_energy
from tracemix.analysis.energy.logs import run_log_energy
from tracemix.analysis.energy.result import Window
from tracemix.analysis.experiment.results import summarise
from tracemix.experiments.schedule import schedule
from tracemix.traces.power import PowerSeries

VOLTS = 4.0


@dataclass(frozen=True)
class Lab:
    """A phone that draws about 1 W. Shares are of that power."""

    meter: str = "log"
    seconds: float = 120
    rounds: int = 10
    noise: float = 0.02  # from run to run
    drift: float = 0.08  # over the experiment, as the phone warms and its battery empties
    wander: float = 0.004  # a random walk's step from run to run
    jump: float = 0.05  # once, at a random run, as when another app starts
    spikes: float = 0.05  # the share of runs hit by a background job, which adds 5% on average
    step_joules: float = 0.0  # the fuel gauge's

    def powers(self, random, runs):
        order = np.arange(runs)
        level = 1 + self.drift * order / runs + np.cumsum(random.normal(0, self.wander, runs))
        level += self.jump * (order >= random.integers(runs))
        spikes = (random.random(runs) < self.spikes) * random.exponential(0.05, runs)
        return level * (random.lognormal(0, self.noise, runs) + spikes)

    def energy(self, random, watts):
        window = Window(0.0, self.seconds)
        if self.meter == "gauge":
            step_uah = self.step_joules / VOLTS / 3600 * 1e6
            # The run begins anywhere between two of the counter's steps.
            every_s, skipped = self.seconds / 60, int(random.integers(10, 40))
            readings = gauge_readings(skipped * every_s + self.seconds, watts, step_uah, every_s, volts=VOLTS)[skipped:]
            return gauge_energy([{**r, "t_ns": r["t_ns"] - readings[0]["t_ns"]} for r in readings], window)
        t_s = np.arange(0, self.seconds + 2, 0.1)
        samples = np.round((watts + random.normal(0, 0.15, len(t_s))) / 0.01) * 0.01
        return run_log_energy(PowerSeries(t_s, samples), {}, window, offset_s=1.0)

    def experiment(self, seed, savings):
        """The comparisons of variants that truly save these shares; the first is the baseline."""
        random, name = np.random.default_rng(seed), f"{self.meter}_joules"
        slots = schedule(
            seed=seed, warmup=0, pilot=0, repetitions=self.rounds, idle=[False], workloads=1, variants=len(savings)
        )
        records = []
        for slot, watts in zip(slots, self.powers(random, len(slots)), strict=True):
            energy = self.energy(random, watts * (1 - savings[slot.variant]))
            values, resolutions = {name: energy.joules}, {name: energy.resolution_joules or 0.0}
            records.append(record(slot.round, f"v{slot.variant}", values, resolutions=resolutions))
        return summarise(outline_of(len(savings), self.rounds), records)["comparisons"]

    def false_findings(self, experiments, variants=2):
        """The share of experiments on equal variants that find any difference."""
        found = (self.experiment(seed, [0] * variants) for seed in range(experiments))
        return float(np.mean([any(row["different"] for row in rows) for rows in found]))

    def coverage_and_power(self, experiments, saving=0.03):
        rows = [self.experiment(10**6 + seed, [0, saving])[0] for seed in range(experiments)]
        covered = [row["saving_interval"][0] <= saving <= row["saving_interval"][1] for row in rows]
        return float(np.mean(covered)), float(np.mean([row["verdict"] == "less" for row in rows]))


def record(number, variant, values, **more):
    place = {"phase": "measured", "round": number, "device": "d", "workload": "w", "variant": variant}
    figures = {"values": values, "resolutions": {}, "missing": {}, "overrun": False}
    return {**place, "idle": variant == "idle", "status": "ok", **figures, **more}


def outline_of(variants, rounds):
    return {
        "devices": [{"name": "d"}],
        "workloads": [{"name": "w"}],
        "variants": [{"name": f"v{number}", "has_setup": False} for number in range(variants)],
        "repetitions": rounds,
        "first_repetitions": rounds,
        "runs_planned": variants * rounds,
        "measures": [],
        "waived": [],
        "detect": 0.03,
    }
