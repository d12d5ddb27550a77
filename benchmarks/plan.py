"""Time and memory of planning a day of ten million actions, and a tenth of that, from its file to the plan's."""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import TRACEMIX, measure, report
from benchmarks.mix import PROFILE, made_up_app
from tracemix.traces.file import write_trace

PLAN = """
import pathlib, tracemix
from tracemix.replayer.plan import make_plan
from tracemix.replayer.plan_file import write_plan
write_plan(make_plan(tracemix.read_trace("day.parquet")).entries, pathlib.Path("plan.bin"))
"""


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for seed, app in enumerate("abc"):
            write_trace(made_up_app(seed), folder / f"{app}.parquet")
        (folder / "day.yaml").write_text(PROFILE)
        for duration in ("144min", "24h"):
            command = [*TRACEMIX, "mix", "day.yaml", "--duration", duration, "-o", "day.parquet", "--force", "--json"]
            actions = json.loads(measure(command, cwd=folder).output)["actions"]
            cost = measure([sys.executable, "-c", PLAN], cwd=folder)
            size = (folder / "plan.bin").stat().st_size
            rows.append(
                {
                    "actions": f"{actions:,}",
                    "s": cost.seconds,
                    "GB": cost.peak_bytes / 1e9,
                    "plan bytes an action": size / actions,
                }
            )
    report("plan", rows)


if __name__ == "__main__":
    main()
