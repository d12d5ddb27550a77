"""Small experiments, and their results."""

import pandas as pd
import yaml

from tests.phone.support import WORK, saved

QUICK = {"repetitions": 2, "warmup": 0, "pilot": 0, "window": "1s", "tail": "0", "rest": "0", "idle": False}


def written(folder, rows=WORK, **settings):
    """The file of a quick experiment; a setting of None takes its default."""
    if not (folder / "workload.parquet").exists():
        saved(folder, rows)
    values = {"workloads": "workload.parquet", "variants": ["a", "b"], **QUICK, **settings}
    (folder / "e.yaml").write_text(yaml.safe_dump(values, sort_keys=False))
    return folder / "e.yaml"


def on_computer(folder, rows=WORK, device=(), **settings):
    return written(folder, rows, devices={"serial": "local", "cpu_speed": 5e8, **dict(device)}, **settings)


def switch(**more):
    """Two variants, of which the second makes a file on the computer."""
    own = {"setup": "touch on; echo $TRACEMIX_RUN >> set-up", "teardown": "rm -f on", "verify": "test -e on"}
    return {"a": None, "b": own | more}


def runs_of(folder):
    return pd.read_csv(folder / "runs.csv")
