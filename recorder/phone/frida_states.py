"""Turns the changes that the Java hooks report into states and alarms."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from tracemix.recorder.formats.dumpsys.location import is_passive
from tracemix.recorder.formats.dumpsys.values import MS_NS

# Android fires no alarm sooner than this after it was set.
SOONEST_ALARM_NS = 5_000 * MS_NS
# One activity pauses shortly before the next resumes, and the app has not left the foreground.
HANDOVER_NS = 1_000 * MS_NS


@dataclass
class State:
    """On the phone's boot clock. While it is open, `end` is when it would end by itself."""

    kind: str
    resource: str
    start: int
    end: int
    amount: int = 0


def find_states(journal: Iterable[Mapping[str, Any]], end: int) -> list[State]:
    """A state ends when the app ends it, when its time is up, or with its process."""
    states: list[State] = []
    running: dict[int, dict[tuple[str, str], State]] = {}
    entered: dict[int, int] = {}
    seen: set[tuple[int, str, str]] = set()
    for entry in journal:
        t, pid = entry["t"], entry.get("pid", 0)
        own = running.setdefault(pid, {})
        if entry["event"] == "entered":
            entered[pid] = t
        elif entry["event"] == "gone":
            # Alarms outlive the process that set them.
            _close(own, [key for key in own if key[0] != "alarm"], t)
        elif entry["event"] == "state":
            kind, key = entry["kind"], entry["key"]
            if "resource" in entry:
                states += _open(own, (kind, key), _state_of(entry, end), t)
            elif "was" in entry and (pid, kind, key) not in seen:
                states.append(State(kind, entry["was"], min(entered.get(pid, t), t), t))
            else:
                below = [k for k in own if k[0] == kind and (key in ("", k[1]) or k[1].startswith(f"{key}/"))]
                _close(own, below, t)
            seen.add((pid, kind, key))
    kept = [replace(state, end=min(state.end, end)) for state in states if state.start <= min(state.end, end)]
    return _joined_foreground([state for state in kept if not is_passive(state.resource)])


def _state_of(change: Mapping[str, Any], end: int) -> State:
    t = change["t"]
    if "forMs" in change:
        due = t + int(change["forMs"]) * MS_NS
    else:
        due = int(change["untilMs"]) * MS_NS if "untilMs" in change else end
    if change["kind"] == "alarm":
        due = max(due, t + SOONEST_ALARM_NS)
        return State("alarm", change["resource"], due, due)
    return State(change["kind"], change["resource"], t, due, max(0, int(change.get("intervalUs", 0))) * 1000)


def _open(own: dict[tuple[str, str], State], key: tuple[str, str], new: State, t: int) -> list[State]:
    old = own.get(key)
    if (
        old
        and new.kind != "alarm"
        and old.end >= new.start
        and (old.resource, old.amount) == (new.resource, new.amount)
    ):
        old.end = new.end
        return []
    _close(own, [key] if old else [], t)
    own[key] = new
    return [new]


def _close(own: dict[tuple[str, str], State], keys: list[tuple[str, str]], t: int) -> None:
    for key in keys:
        state = own.pop(key)
        state.end = min(state.end, t)


def _joined_foreground(states: list[State]) -> list[State]:
    joined: list[State] = []
    for state in sorted((state for state in states if state.kind == "foreground"), key=lambda state: state.start):
        if joined and state.start - joined[-1].end < HANDOVER_NS:
            joined[-1].end = max(joined[-1].end, state.end)
        else:
            joined.append(state)
    return [state for state in states if state.kind != "foreground"] + joined
