"""The evaluation of Lochmann et al. (ICPE 2017), repeated: 15 minutes of a map in Chromium, replayed. Needs root."""

import tracemix
from benchmarks.harness import RESULTS, enter_own_network, report
from scripts.library import maps

SCHEDULE = [("active", 390), ("idle", 120), ("active", 390)]


def main() -> None:
    enter_own_network()
    folder = RESULTS / "map_evaluation"
    recorded = tracemix.write_trace(maps.record(seed=2, schedule=SCHEDULE), folder / "recorded.parquet")
    run = tracemix.replay(recorded, folder / "run", device="local", timing="absolute", record=True, force=True)
    assert run.ok, run.summary["failures"]
    figures = tracemix.compare(recorded, run, folder / "comparison", labels=["Recorded", "Replayed"], force=True)
    rows = [
        {
            "curve": kind,
            "recorded": curve["a"],
            "error of total %": 100 * curve["total_error"],
            "largest gap allowing 50 ms %": 100 * curve["largest_gap_shifted"],
            "without the shift %": 100 * curve["largest_gap"],
        }
        for kind, curve in figures["curves"].items()
    ]
    report("map_evaluation", rows)


if __name__ == "__main__":
    main()
