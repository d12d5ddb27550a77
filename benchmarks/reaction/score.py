"""Turns the study's durations into errors."""

from dataclasses import dataclass, field
from statistics import mean, median

from benchmarks.harness import Cost

# A change is scored only if it moves the program's own duration by this much.
LEAST_EFFECT = 0.2
ERRORS = ("anchored error %", "against all runs %", "absolute error %")


@dataclass
class Cell:
    """One program under one change. Each real run comes with the time of the probe around it."""

    program: str
    change: str
    real: list[tuple[float, Cost]] = field(default_factory=list)
    anchored: list[float] = field(default_factory=list)
    absolute: float = 0

    def calmer_half(self) -> list[Cost]:
        return [cost for _, cost in sorted(self.real, key=lambda run: run[0])[: (len(self.real) + 1) // 2]]

    def real_s(self) -> float:
        return median(cost.seconds for cost in self.calmer_half())


def _row(cell: Cell, unchanged: Cell) -> dict:
    seconds, anchored = [cost.seconds for _, cost in cell.real], median(cell.anchored)
    effect = cell.real_s() / unchanged.real_s() - 1
    ratios = (anchored / cell.real_s(), anchored / median(seconds), cell.absolute / cell.real_s())
    return {
        "program": cell.program,
        "change": cell.change,
        "real s": cell.real_s(),
        "spread %": 100 * (max(seconds) - min(seconds)) / cell.real_s(),
        "real CPU s": median(cost.cpu_seconds for cost in cell.calmer_half()),
        "effect %": 100 * effect,
        "scored": abs(effect) >= LEAST_EFFECT,
        **{column: 100 * (ratio - 1) for column, ratio in zip(ERRORS, ratios, strict=True)},
    }


def table(cells: list[Cell]) -> list[dict]:
    unchanged = {cell.program: cell for cell in cells if cell.change == "none"}
    rows = [_row(cell, unchanged[cell.program]) for cell in cells]
    means = {column: mean(abs(row[column]) for row in rows if row["scored"]) for column in ERRORS}
    return [*rows, {"program": "mean size of the scored errors", **means}]
