"""How often experiments are wrong: on simulated meters, and for real on this computer."""

import argparse
import tempfile
from pathlib import Path

import tracemix
from benchmarks.harness import report
from tests.experiments.simulated import Lab

LABS = {
    "outside meter, 10 rounds of 2 min": Lab("log"),
    "outside meter, 30 rounds of 2 min": Lab("log", rounds=30),
    "fuel gauge with 1 J steps, 10 rounds of 5 min": Lab("gauge", seconds=300, step_joules=1),
    "fuel gauge with 60 J steps, 10 rounds of 30 min": Lab("gauge", seconds=1800, step_joules=60),
}


def simulated(experiments: int) -> None:
    rows = []
    for name, lab in LABS.items():
        coverage, power = lab.coverage_and_power(experiments)
        rows.append(
            {
                "meter": name,
                "2 equal variants called different": f"{lab.false_findings(experiments):.1%}",
                "any of 4 called different": f"{lab.false_findings(experiments, variants=4):.1%}",
                "3% saving covered": f"{coverage:.1%}",
                "3% saving found": f"{power:.1%}",
            }
        )
    report("experiment-simulated", rows)


def real(rounds: int, seed: int) -> None:
    settings = {
        "devices": "local",
        "workloads": {"trace": "maps", "duration": "1s"},
        "variants": {"stock": None, "equal": None, "10% more CPU work": {"scale": "cpu=1.1"}},
        "repetitions": rounds,
        "seed": seed,
    }
    with tempfile.TemporaryDirectory() as folder:
        result = tracemix.experiment(settings, Path(folder, "out"))
    rows = [
        {
            **{key: row[key] for key in ("variant", "measure", "verdict", "rounds")},
            "saving": f"{row['saving']:+.1%}",
            "95% interval": "{:+.1%} to {:+.1%}".format(*row["saving_interval"]),
            "corrected p": row["p_corrected"],
        }
        for row in result["comparisons"]
    ]
    report("experiment-real", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("simulated", "real"))
    parser.add_argument("--experiments", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.only != "real":
        simulated(args.experiments)
    if args.only != "simulated":
        real(args.rounds, args.seed)


if __name__ == "__main__":
    main()
