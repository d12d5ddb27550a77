"""Carries out a search's trials on running engines: hold a rate, let it drain, ask the hosts how busy they were."""

import logging
from collections.abc import Mapping, Set
from typing import Any

from tracemix.errors import UserError
from tracemix.replayer.stress.config import Bar, Change, StressConfig
from tracemix.replayer.stress.periods import Period
from tracemix.replayer.stress.search import Search, Trial
from tracemix.traces.units import SECOND

LONGEST_SEARCH_NS = 48 * 3600 * SECOND
LONGEST_TRIAL_NS = 3600 * SECOND
# A rate that is too high by a share x builds up a delay of x times the trial's length, and no more.
_HOLDS_PER_BAR = 10

log = logging.getLogger("tracemix")


def search_config(given: StressConfig, bar: Bar) -> StressConfig:
    """The configuration under which a search runs: one trial at `start`, then no load until it is told."""
    if given.mode == "queued":
        raise UserError("mode: the search for the limit sets a rate, which queued mode has not", "Use gentle.")
    enough_ns = _HOLDS_PER_BAR * bar.p99_ns
    hold_ns = given.period if "period" in given.model_fields_set else max(given.period, enough_ns)
    hold_ns = -(-hold_ns // SECOND) * SECOND
    if hold_ns > LONGEST_TRIAL_NS:
        raise UserError("period: a trial would last more than an hour", "Give a shorter period or a shorter delay.")
    rest = Change.model_validate({"at": f"{hold_ns}ns", "to": 0})
    fixed = {"model": "constant", "period": hold_ns, "interval": SECOND, "duration": LONGEST_SEARCH_NS}
    return given.model_copy(update={**fixed, "changes": [rest], "step": None, "range": None})


class Trials:
    """Takes events and gives orders. The first trial is in the plan, and each further one is a change of level."""

    def __init__(self, search: Search, hold_ns: int) -> None:
        self.search, self._hold_ns = search, hold_ns
        self._period = Period()
        self._begins_ns: int | None = 0
        self._asked = False
        self._busy_s: dict[str, float] = {}
        self._answers: dict[str, float | None] = {}

    def result(self, sequences: int) -> dict[str, Any]:
        """The search's result, with what limits its worth. The trace has this many `sequences`."""
        result, doubts = self.search.result(), []
        excess = self.search.bar.p99_ns / self._hold_ns
        if result["rate"] and excess * _HOLDS_PER_BAR > 1:
            doubts.append(
                f"In trials this short, a rate up to {excess:.0%} too high keeps the bar. Give a longer period."
            )
        if result["rate"] and result["rate"] * self._hold_ns / SECOND < sequences:
            doubts.append(f"The best trial fired only some of the {sequences:,} sequences. Give a longer period.")
        return {**result, "doubts": doubts}

    def take(self, device: str, event: Mapping[str, Any]) -> None:
        if event["event"] == "change":
            self._begins_ns = max(self._begins_ns or 0, event["t_ns"])
        elif event["event"] == "host":
            self._answers[device] = event["busy_s"]

    def add(self, period: Period) -> None:
        """Take the next period, merged over the devices."""
        if self._period.dur_ns or period.counts["target"]:
            self._period.extend(period)

    def orders(self, devices: Set[str]) -> list[str]:
        """What to tell the `devices` that still run."""
        period, rate = self._period, self.search.rate
        if rate is None or self._begins_ns is None or not devices:
            return []
        if period.end_ns < self._begins_ns + self._hold_ns or period.outstanding:
            return []
        if not self._asked:
            self._asked = True
            return ["host"]
        if not devices <= self._answers.keys():
            return []
        self._conclude(Trial(rate, period, self._hold_ns, self._busiest_host()))
        return ["stop" if self.search.rate is None else f"level {self.search.rate!r} {self._hold_ns}"]

    def _busiest_host(self) -> float | None:
        now = {device: busy_s for device, busy_s in self._answers.items() if busy_s is not None}
        shares = [(busy_s - self._busy_s.get(device, 0)) * 1e9 / self._hold_ns for device, busy_s in now.items()]
        self._busy_s |= now
        return min(1.0, max(shares)) if shares else None

    def _conclude(self, trial: Trial) -> None:
        delay = "none succeeded" if trial.p99_ns is None else f"p99 {trial.p99_ns / 1e6:,.2f} ms"
        verdict = "kept" if trial.keeps(self.search.bar) else "missed"
        log.info("%s a second: %s, %.3g%% failed: %s", f"{trial.rate:,g}", delay, 100 * trial.failure_share, verdict)
        self.search.learn(trial)
        self._period, self._begins_ns, self._asked, self._answers = Period(), None, False, {}
