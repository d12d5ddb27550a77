"""The host's clock, and the calls that are due on it."""

import heapq
import itertools
import time
from collections.abc import Callable

# The monotonic clock proper ticks only every 16 ms on Windows.
clock_ns = time.perf_counter_ns

NEVER = 1 << 80


class Timers:
    """Calls in order of due time. Whoever owns the clock calls `fire`."""

    def __init__(self) -> None:
        self.next_ns = NEVER
        self._heap: list[tuple[int, int, Callable[[int], None], object]] = []
        self._order = itertools.count()

    def at(self, due_ns: int, call: Callable[[int], None], owner: object = None) -> None:
        """Have `call(now)` made once `due_ns` has come."""
        heapq.heappush(self._heap, (due_ns, next(self._order), call, owner))
        if due_ns < self.next_ns:
            self.next_ns = due_ns

    def cancel(self, owner: object) -> None:
        """Drop the calls of `owner`, and with them all that they keep in memory."""
        self._heap[:] = [timer for timer in self._heap if timer[3] is not owner]
        heapq.heapify(self._heap)

    def fire(self, clock: Callable[[], int]) -> None:
        """Make the calls that are due now."""
        heap, until = self._heap, clock()
        while heap and heap[0][0] <= until:
            heapq.heappop(heap)[2](clock())
        self.next_ns = heap[0][0] if heap else NEVER
