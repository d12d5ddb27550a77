"""What the stress benchmarks share: running the command, and watching its processes from outside."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import psutil
import yaml

import tracemix
from benchmarks.harness import TRACEMIX


@dataclass
class Running:
    folder: Path
    command: subprocess.Popen
    engine: psutil.Process
    host: psutil.Process

    def finish(self) -> tuple[dict, pd.DataFrame]:
        summary = json.loads(self.command.communicate()[0])
        return summary, pd.read_csv(self.folder / "periods.csv")


@contextmanager
def stress(trace, config: dict, *options: str) -> Iterator[Running]:
    """`tracemix stress` on this computer, from the end of its first period on."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tracemix.write_trace(trace, folder / "t.parquet")
        (folder / "s.yaml").write_text(yaml.safe_dump(config))
        words = ["stress", "t.parquet", "--config", "s.yaml", "-o", "run", "--device", "local", "--json", *options]
        with subprocess.Popen([*TRACEMIX, *words], cwd=folder, stdout=subprocess.PIPE) as command:
            try:
                log = folder / "run/device-1/results/periods.jsonl"
                while not (log.exists() and log.stat().st_size):
                    if command.poll() is not None:
                        raise RuntimeError("tracemix stress did not start")
                    time.sleep(0.05)
                children = {child.name() == "java": child for child in psutil.Process(command.pid).children()}
                yield Running(folder / "run", command, children[True], children[False])
            finally:
                command.terminate()


def cpu_s(*processes: psutil.Process) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def worst_miss_percent(periods: pd.DataFrame) -> float:
    """The largest gap between sent and target in any second that had a target."""
    loaded = periods[periods["target"] > 0]
    return float((100 * (loaded["sent"] - loaded["target"]).abs() / loaded["target"]).max())
