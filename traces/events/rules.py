"""The thresholds of event detection, and the reasons for which a sequence begins."""

from dataclasses import dataclass
from enum import IntEnum

_MS = 1_000_000


class Reason(IntEnum):
    """Why a sequence begins. Where one event shows several reasons, the highest names it."""

    NONE = 0
    IDLE = 1
    PERIODIC = 2
    LOCATION = 3
    FOREGROUND = 4
    SCREEN = 5
    START = 6
    JOB = 7
    ALARM = 8
    PUSH = 9

    @property
    def label(self) -> str:
        return self.name.lower() if self else ""


@dataclass(frozen=True)
class Rules:
    """Every threshold that detection uses."""

    idle_ns: int = 1000 * _MS
    """Work after the whole app was quiet for this long is an anchor."""
    silence_ns: int = 2000 * _MS
    """Data is a push only if nothing was sent on its connection for this long."""
    long_poll_ns: int = 10_000 * _MS
    """A request that waits longer for its reply no longer keeps the app from being idle."""
    polling_ns: int = 20_000 * _MS
    """Requests that are renewed at once are long polls if they wait this long in all."""
    acknowledgement_bytes: int = 128
    """A send up to this size, straight after a push, asks for nothing."""
    rest_ns: int = 200 * _MS
    """A thread that pauses for less goes on with what it was doing."""
    wake_ns: int = 100 * _MS
    """How long work may take to start after the event that causes it."""
    same_event_ns: int = 50 * _MS
    """Marks this close together are one event."""
    adjacent_ns: int = 5 * _MS
    """Actions this close together are one burst, or one woke the other."""
    housekeeping_ns: int = 1 * _MS
    """A burst with less CPU time and no I/O is housekeeping, which does not end idleness."""
    jitter: float = 0.25
    """How far the gaps of periodic work may lie from their middle."""
