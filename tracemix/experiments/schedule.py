"""The order of an experiment's runs: warm-up, pilot, then shuffled rounds."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from tracemix.analysis.experiment.measures import MEASURED, PILOT, WARMUP


@dataclass(frozen=True)
class Slot:
    """One run to make. The numbers index the file's lists; an idle run is made under the first variant."""

    phase: str
    round: int
    device: int
    workload: int
    variant: int
    idle: bool = False

    @property
    def key(self) -> str:
        what = "idle" if self.idle else f"v{self.variant + 1}"
        return f"{self.phase}-{self.round:03}-d{self.device + 1}-w{self.workload + 1}-{what}"


def schedule(
    *, seed: int, warmup: int, pilot: int, repetitions: int, idle: Sequence[bool], workloads: int, variants: int
) -> list[Slot]:
    """`idle` has an entry for each device. More repetitions only add rounds at the end."""

    def rounds(phase: str, count: int, compared: int) -> Iterator[Slot]:
        for number, device, workload in product(range(1, count + 1), range(len(idle)), range(workloads)):
            slots = [Slot(phase, number, device, workload, variant) for variant in range(compared)]
            if phase == MEASURED and idle[device]:
                slots.append(Slot(phase, number, device, workload, 0, idle=True))
            # Unlike a library's shuffle, a hash gives the same order under every version.
            yield from sorted(slots, key=lambda slot: hashlib.sha256(f"{seed} {slot.key}".encode()).digest())

    return [*rounds(WARMUP, warmup, variants), *rounds(PILOT, pilot, 1), *rounds(MEASURED, repetitions, variants)]
