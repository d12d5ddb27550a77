"""Turns the study's durations into errors."""

from dataclasses import dataclass, field
from statistics import mean, median

from benchmarks.harness import Cost

# A change is scored only if it moves the program's own duration by this much.
LEAST_EFFECT = 0.2
CALMEST = 5
ERRORS = ("anchored error %", "against all runs %", "absolute error %")


@dataclass
class Cell:
    """One program under one change. Each real run comes with the probe's reading around it."""

    program: str
    change: str
    unchanged: "Cell | None"
    real: list[tuple[float, Cost]] = field(default_factory=list)
    anchored: list[float] = field(default_factory=list)
    absolute: float = 0

    def calmest(self) -> list[tuple[float, Cost]]:
        return sorted(self.real, key=lambda run: run[0])[:CALMEST]

    def real_s(self) -> float:
        return median(cost.seconds for _, cost in self.calmest())

    def effect(self) -> float:
        return self.real_s() / (self.unchanged or self).real_s() - 1


def _row(cell: Cell) -> dict:
    seconds, anchored = [cost.seconds for _, cost in cell.real], median(cell.anchored)
    ratios = (anchored / cell.real_s(), anchored / median(seconds), cell.absolute / cell.real_s())
    return {
        "program": cell.program,
        "change": cell.change,
        "runs": len(seconds),
        "probe ns": median(reading for reading, _ in cell.calmest()),
        "real s": cell.real_s(),
        "spread of all %": 100 * (max(seconds) - min(seconds)) / cell.real_s(),
        "real CPU s": median(cost.cpu_seconds for _, cost in cell.calmest()),
        "effect %": 100 * cell.effect(),
        "scored": abs(cell.effect()) >= LEAST_EFFECT,
        **{column: 100 * (ratio - 1) for column, ratio in zip(ERRORS, ratios, strict=True)},
    }


def table(cells: list[Cell]) -> list[dict]:
    rows = [_row(cell) for cell in cells]
    means = {column: mean(abs(row[column]) for row in rows if row["scored"]) for column in ERRORS}
    return [*rows, {"program": "mean size of the scored errors", **means}]
