"""Reads a plan's code back, as the engine does."""

from dataclasses import dataclass

from tracemix.replayer.steps import ABSOLUTE, ARMS, AWAITED, WAITS


@dataclass
class Step:
    row: int
    operation: int
    absolute: bool
    waits: dict  # row: whether it lies in another sequence
    previous: int | None
    time: int
    resource: int
    amount: int
    extra: int
    consumers: int
    anchor: int
    turns: set  # the rows among its waits that are only for a turn


def _numbers(code):
    value = shift = 0
    for byte in code:
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            yield value
            value = shift = 0


def decode(plan):
    """Every step, in the order of the workload's rows; a state's end comes after its start."""
    entries, rows = plan.entries, plan.rows.tolist()
    steps = []
    for sequence, anchor in enumerate(entries["sequence_time"].tolist()):
        for strand in range(*entries["sequence_strand"][sequence : sequence + 2]):
            numbers = _numbers(memoryview(entries["code"])[entries["strand_code"][strand] :])
            previous = None
            for step in range(*entries["strand_step"][strand : strand + 2]):
                head = next(numbers)
                waits, turns = {}, set()
                for wait in [next(numbers) for _ in range(next(numbers) if head & WAITS else 0)]:
                    awaited = rows[step - ((wait >> 3) ^ -(wait >> 2 & 1))]
                    waits[awaited] = bool(wait & 1)
                    turns |= {awaited} if wait & 2 else set()
                body = [next(numbers) for _ in range(4)]
                consumers = next(numbers) if head & AWAITED else 0
                if head & ARMS:
                    next(numbers)
                steps.append(
                    Step(rows[step], head & 15, bool(head & ABSOLUTE), waits, previous, *body, consumers, anchor, turns)
                )
                previous = rows[step]
    return sorted((step for step in steps if step.row >= 0), key=lambda step: (step.row, step.operation))
