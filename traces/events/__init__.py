"""Event detection: finds the anchors of a trace and the sequence that each action belongs to."""

from tracemix.traces.events.detect import redetected, unasked_data, with_sequences
from tracemix.traces.events.rules import Rules

__all__ = ["Rules", "redetected", "unasked_data", "with_sequences"]
