"""Time and peak memory of every command on a small input, a usual one, and one of ten times the usual size.

Usage: python -m benchmarks.commands [PART...]
"""

import argparse
import json
import multiprocessing
import pkgutil
import random
import shlex
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path

from benchmarks.harness import TRACEMIX, Cost, measure, report

SIZES = {"small": 0.01, "usual": 1, "ten times": 10}
IMPORTS = {
    "strace": (300_000, "lines", {}),
    "pcap": (200_000, "packets", {}),
    "perfetto": (50_000_000, "bytes", {"slices_a_switch": 1}),
    "csv": (500_000, "rows", {}),
    "har": (3000, "requests", {}),
}
# Every action is replayed and logged, but so fast and so small that the run itself takes seconds.
HURRIED = "--timing absolute --rate 10000 --scale cpu=0.001,file=0.01,net=0.01"
EXPERIMENT = """
devices: local
workloads: [{{trace: heavy, duration: {seconds:g}s}}]
variants: [stock, other]
repetitions: {rounds}
warmup: 0
pilot: 0
"""

Figures = Iterator[tuple[str, float, int]]  # a row's name, seconds, peak bytes


def run(words: str) -> Cost:
    return measure([*TRACEMIX, *shlex.split(words)])


def timed(name: str, words: str) -> Figures:
    cost = run(words)
    yield name, cost.seconds, cost.peak_bytes


def called(name: str, call: str) -> Figures:
    cost = measure([sys.executable, "-c", f"import tracemix; tracemix.{call}"])
    yield name, cost.seconds, cost.peak_bytes


def around(name: str, words: str, span: Callable[[str], tuple[float, float]]) -> Figures:
    """The time before and after the `span` that the command's output gives in Unix time."""
    launched = time.time()
    cost = run(words)
    start, end = span(cost.output)
    yield f"{name}: before time zero", start - launched, 0
    yield f"{name}: after the end", launched + cost.seconds - end, cost.peak_bytes


def span_of_run(output: str) -> tuple[float, float]:
    summary = json.loads(output)
    return summary["time_zero_unix_s"], summary["time_zero_unix_s"] + summary["duration_s"]


def apart(function: Callable[..., object], *args: object) -> None:
    """A child's peak memory starts from its parent's, so another process loads the generators and makes the inputs."""
    with multiprocessing.Pool(1) as pool:
        pool.apply(function, args)


def write_recording(name: str, size: int, options: dict[str, int]) -> None:
    pkgutil.resolve_name(f"benchmarks.import_inputs:write_{name}")(Path(name), size, **options)


def write_metered_run(seconds: float) -> None:
    from tests.analysis.meters import Bench
    from tests.analysis.samples import chat, run_of

    bench = Bench(seconds, hertz=5000)
    bench.write("log.csv")
    run_of(Path("run"), chat(), **bench.summary)


def write_app_trace(name: str, scale: float, seed: int = 1) -> None:
    """Fifteen minutes of the library's map, at scale 1."""
    Path("app.yaml").write_text("duration: 15min\napps: [{trace: maps}]")
    run(f"mix app.yaml --duration {900 * scale}s --seed {seed} -o {name}")


def imports(scale: float) -> Figures:
    for name, (size, unit, options) in IMPORTS.items():
        apart(write_recording, name, int(size * scale), options)
        yield from timed(f"import, {name} of {size:,} {unit}", f"import {name} -o {name}.parquet")


def history(scale: float) -> Figures:
    apart(write_recording, "history", int(1440 * scale), {})
    yield from timed("import, a day's battery history", "import history -o history.parquet")
    yield from timed("profile, the same", "profile history -o profile.yaml")


def traces(scale: float) -> Figures:
    write_app_trace("a.parquet", scale)
    write_app_trace("b.parquet", scale, seed=2)
    yield from timed("info, 15 min of an app", "info a.parquet")
    yield from called("read_trace()", "read_trace('a.parquet')")
    yield from timed("plot", "plot a.parquet -o a.png")
    yield from timed("export to CSV", "export a.parquet -o a.csv")
    yield from timed("export to JSON", "export a.parquet -o a.json")
    yield from timed("compare", "compare a.parquet b.parquet -o compared")


def models(scale: float) -> Figures:
    for seed in range(3):
        write_app_trace(f"{seed}.parquet", scale / 3, seed)
    yield from timed("learn, three traces of 5 min", "learn 0.parquet 1.parquet 2.parquet -o app.model")
    yield from timed("mix, 15 min from that model", f"mix app.model --duration {900 * scale}s -o drawn.parquet")


def cocktails(scale: float) -> Figures:
    yield from timed("mix, an hour of heavy", f"mix heavy --duration {scale}h -o cocktail.parquet")
    yield from called("mix() with no output", f"mix('heavy', duration='{scale}h')")
    replay = f"replay cocktail.parquet -o run --device local {HURRIED} --json"
    yield from around("replay of that", replay, span_of_run)


def energy(scale: float) -> Figures:
    apart(write_metered_run, 900 * scale)
    yield from timed("energy, 15 min at 5 kHz", "energy log.csv")
    yield from timed("energy, aligned with a run and reported", "energy run --log log.csv -o energy")


def stress(scale: float) -> Figures:
    write_app_trace("a.parquet", scale / 3)
    Path("stress.yaml").write_text("duration: 1s\nstart: 5")
    words = "stress a.parquet --config stress.yaml -o run --device local --scale cpu=0.001,file=0.01,net=0.01 --json"
    yield from around("stress, 5 min of an app", words, span_of_run)


def experiment(scale: float) -> Figures:
    Path("e.yaml").write_text(EXPERIMENT.format(seconds=1200 * scale, rounds=2))
    yield from timed("experiment --dry-run, 20 min of heavy", "experiment e.yaml --dry-run")
    # Two real rounds are copied with noise, so that the resumed experiment has only its results left to write.
    Path("e.yaml").write_text(EXPERIMENT.format(seconds=0.1, rounds=2))
    run("experiment e.yaml -o results")
    rounds, draw = max(2, int(30 * scale)), random.Random(1)
    for first in list(Path("results/state/done").glob("measured-001-*")):
        kept = json.loads(first.read_text())
        for number in range(3, rounds + 1):
            name = first.stem.replace("001", f"{number:03}")
            values = {key: value * draw.gauss(1, 0.02) for key, value in kept["values"].items()}
            first.with_stem(name).write_text(json.dumps(kept | {"run": name, "round": number, "values": values}))
    Path("e.yaml").write_text(EXPERIMENT.format(seconds=0.1, rounds=rounds))
    yield from timed("experiment: results of 30 rounds", "experiment e.yaml -o results")


def record(scale: float) -> Figures:
    program = f"date +%s.%N; dd if=/dev/zero of=data bs=8 count={int(200_000 * scale)} status=none; date +%s.%N"

    def span(output: str) -> tuple[float, float]:
        start, end = map(float, output.split()[:2])
        return start, end

    yield from around("record, 200,000 writes", f"record -o t.parquet -- sh -c '{program}'", span)


def without_input(scale: float) -> Figures:
    if scale == 1:
        for words in ("--help", "library", "doctor --device local", "demo -o demo"):
            yield from timed(words, words)


PARTS = {
    part.__name__: part
    for part in (imports, history, traces, models, cocktails, energy, stress, experiment, record, without_input)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    chosen = parser.parse_args().parts
    rows: dict[str, dict[str, str]] = defaultdict(lambda: dict.fromkeys(SIZES, ""))
    for part in [PARTS[name] for name in chosen or PARTS]:
        for size, scale in SIZES.items():
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                for name, seconds, peak_bytes in part(scale):
                    rows[name][size] = f"{seconds:.2f} s" + (f", {peak_bytes / 1e9:.2f} GB" if peak_bytes else "")
    report("-".join(["commands", *chosen]), [{"command": name, **cells} for name, cells in rows.items()])


if __name__ == "__main__":
    main()
