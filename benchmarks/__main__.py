"""Runs the named benchmarks, or all of them, one after another."""

import subprocess
import sys

BENCHMARKS = (
    "record_bytes",
    "record_overhead",
    "record_phone",
    "import_speed",
    "replay_timing",
    "replay_cpu",
    "mix",
    "compare",
    "energy",
    "commands",
    "learn",
    "events",
    "stress",
    "stress_peers",
    "experiment",
    "reaction",
    "map_evaluation",
    "stress_soak",
)

failed = [name for name in sys.argv[1:] or BENCHMARKS if subprocess.call([sys.executable, "-m", f"benchmarks.{name}"])]
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
