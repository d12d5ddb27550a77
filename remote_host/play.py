"""When each step of a connection leaves. No sockets and no clock: the time is passed in."""

from collections.abc import Callable

from tracemix.remote_host.runs import HostedRun
from tracemix.remote_host.timers import NEVER, Timers

_STEPS_AT_ONCE = 64

Emit = Callable[[int, int, int], None]
"""Sends a step: (bytes, the step's number within its connection, now)."""


class Play:
    """One pass through a connection's steps."""

    def __init__(self, run: HostedRun, connection: int, timers: Timers, emit: Emit) -> None:
        self._run, self._timers, self._emit = run, timers, emit
        self._first = self._step = run.first_step[connection]
        self._end: int = run.first_step[connection + 1]
        self.received = 0
        self._due_ns = -NEVER
        self._debt_ns = 0
        self._timed = False
        run.plays += 1
        if run.client_total is not None:
            run.steps_owed += self._end - self._first

    @property
    def finished(self) -> bool:
        return self._step >= self._end

    def reach(self, received: int, now: int) -> None:
        """The client has now sent `received` bytes or datagrams in all."""
        self.received = received
        run, step = self._run, self._step
        if self._timed or step >= self._end or received < run.awaited[step]:
            return
        # Had the last step left on time, the client's answer would have come that much sooner.
        ready = now - self._debt_ns if run.push_ns[step] < 0 else now
        self._due_ns = max(ready, self._due_ns) + run.wait_ns[step]
        self._advance(now)

    def stop(self) -> None:
        """Leave the remaining steps unfinished."""
        self._end = self._step

    def _advance(self, now: int) -> None:
        run, due = self._run, self._due_ns
        self._timed = True
        for step in range(self._step, min(self._end, self._step + _STEPS_AT_ONCE)):
            push_ns = run.push_ns[step]
            if push_ns >= 0:
                if run.zero_ns == NEVER:
                    run.awaiting_zero.append(self._advance)
                    return
                due = max(due, run.zero_ns + push_ns)
            self._due_ns = due
            if due > now:
                self._timers.at(due, self._advance, run)
                return
            if push_ns >= 0:
                run.count_push(now - run.zero_ns - push_ns)
            run.steps_done += 1
            self._debt_ns = now - due
            self._step = step + 1
            self._emit(run.send[step], step - self._first, now)
            if step + 1 >= self._end or self.received < run.awaited[step + 1]:
                self._timed = False
                return
            self._due_ns = due = due + run.wait_ns[step + 1]
        if not self.finished:
            # A long backlog must not keep the other connections waiting.
            self._timers.at(now + 1, self._advance, run)
