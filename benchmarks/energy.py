"""Reading and aligning an hour of a 5 kHz meter log, beside a pandas script; and the error of alignment."""

import json
import multiprocessing
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import TRACEMIX, measure, report
from tests.analysis.meters import Bench
from tests.analysis.samples import chat, run_of
from tracemix.analysis.energy.align import align
from tracemix.analysis.energy.result import NoFigure

PANDAS = (
    "import numpy, pandas; t, i, u = pandas.read_csv('log.csv').to_numpy().T; print(numpy.trapezoid(i * u, t) / 1e6)"
)
ALIGNED = "energy run --log log.csv -o out"
LOGS = 100


def reading() -> None:
    rows = []
    for seconds in (360, 3600):
        bench = Bench(seconds, hertz=5000)
        with tempfile.TemporaryDirectory() as scratch:
            # A child's peak memory starts from its parent's, so the parent stays small.
            writer = multiprocessing.Process(target=bench.write, args=(Path(scratch, "log.csv"),))
            writer.start()
            writer.join()
            run_of(Path(scratch, "run"), chat(), **bench.summary)
            for name, command in (
                ("energy log.csv", [*TRACEMIX, "energy", "log.csv"]),
                ("pandas.read_csv and numpy.trapezoid", [sys.executable, "-c", PANDAS]),
                (ALIGNED, [*TRACEMIX, *["energy", "run", "--log", "log.csv", "-o", "out", "--json"]]),
            ):
                cost = measure(command, cwd=scratch)
                row = {"log": f"{seconds // 60} min", "command": name, "seconds": cost.seconds}
                rows.append({**row, "peak GB": cost.peak_bytes / 1e9})
            rows[-1]["error of joules"] = f"{json.loads(cost.output)['joules'] / bench.joules - 1:+.4%}"
    report("energy_reading", rows)


def alignment() -> None:
    rows = []
    for hertz, noise_w in ((5000, 0.3), (5000, 2.0), (1000, 1.0), (100, 0.3)):
        random = np.random.default_rng(hertz)
        errors = []
        for seed in range(LOGS):
            bench = Bench(
                random.uniform(20, 200), hertz, random.uniform(3, 30), random.uniform(-5e-4, 5e-4), noise_w, seed=seed
            )
            try:
                found = align(bench.series(), bench.pulses)
            except NoFigure:
                continue
            errors.append(
                max(abs(found.in_log(t) - bench.offset_s - t * (1 + bench.drift)) for t in (0, bench.seconds))
            )
        case = {"Hz": hertz, "noise W": noise_w, "aligned": f"{len(errors)} of {LOGS}"}
        rows.append({**case, "median ms": float(np.median(errors)) * 1e3, "worst ms": max(errors) * 1e3})
    report("energy_alignment", rows)


if __name__ == "__main__":
    reading()
    alignment()
