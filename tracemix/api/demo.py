"""The main job in under a minute, with no phone: mix, replay, record the replay, compare."""

import logging
import sys
from pathlib import Path
from typing import Any

from tracemix.api.compare import compare
from tracemix.api.mix import mix
from tracemix.api.replay import replay
from tracemix.api.targets import LOCAL
from tracemix.traces.outputs import PathLike, output_folder, releasing

log = logging.getLogger("tracemix")

PROFILE = {
    "duration": "20s",
    "seed": 1,
    "apps": [
        {"trace": "browsing", "share": "40%"},
        {"trace": "maps", "share": "35%"},
        {"trace": "photos", "share": "25%"},
    ],
}


def demo(output: PathLike = "tracemix-demo", *, force: bool = False) -> dict[str, Any]:
    """Write a cocktail, its run and their comparison into the folder `output`."""
    with releasing(folder := output_folder(output, force)):
        return _demo(folder)


def _demo(folder: Path) -> dict[str, Any]:
    log.info("Mixing three recordings of real programs.")
    cocktail = mix(PROFILE, folder / "cocktail.parquet")
    can_record = sys.platform == "linux"
    if not can_record:
        log.info("Recording a program needs Linux, so the comparison uses the engine's own log.")
    # Fixed times and CPU time make the curves comparable on any computer, and on one with a faster network.
    run = replay(cocktail, folder / "run", device=LOCAL, timing="absolute", cpu="time", record=can_record)
    figures = compare(cocktail, run, folder / "comparison", labels=["Cocktail", "Replay"])
    return {
        **figures,
        "output": str(folder),
        "status": run.summary["status"],
        "failures": run.summary["failures"],
        "cocktail": str(cocktail.path),
        "run": str(run.folder),
    }
