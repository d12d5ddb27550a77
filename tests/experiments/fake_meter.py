"""Writes the log that a meter would have kept of a run: `fake_meter.py RUN LOG WATTS`."""

import json
import sys
from pathlib import Path


def main(run, log, watts):
    pulses = json.loads(Path(run, "run.json").read_text())["pulses"]
    lines = ["time (s),power (W)"]
    for step in range(int((pulses[1]["end_s"] + 6) * 500)):
        t_s = step / 500 - 4
        lines.append(f"{step / 500},{float(watts) + 3 * any(p['start_s'] <= t_s < p['end_s'] for p in pulses)}")
    Path(log).write_text("\n".join(lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
