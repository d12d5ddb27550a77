"""What every benchmark shares: timing a command, and reporting figures."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RESULTS = Path(__file__).parent / "results"
TRACEMIX = [sys.executable, "-m", "tracemix"]


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    output: str


def measure(command: Sequence[object], **options: Any) -> Cost:
    """Run `command` to its end, which must be a success."""
    start = time.perf_counter()
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE, text=True, **options) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args, output)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, output)


def enter_own_network() -> None:
    """Start this benchmark again in mount and network namespaces of its own, which lead nowhere. Needs root."""
    if not os.environ.get("TRACEMIX_OWN_NETWORK"):
        inside = ["unshare", "-mn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable]
        os.execvpe("unshare", [*inside, *sys.orig_argv[1:]], {**os.environ, "TRACEMIX_OWN_NETWORK": "1"})


def report(name: str, rows: Sequence[Mapping[str, object]]) -> None:
    """Print `rows` as a Markdown table, and keep them in results/`name`.json."""
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / f"{name}.json").write_text(json.dumps(rows, indent=1, default=str))
    columns = list(dict.fromkeys(column for row in rows for column in row))
    print(f"\n### {name}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for row in rows:
        print(f"| {' | '.join(_cell(row.get(column, '')) for column in columns)} |", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return str(value)
