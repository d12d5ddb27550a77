"""Perfetto traces: scheduling, file writes, network packets, states and frames."""

from tracemix.recorder.formats.perfetto.cpu import Core
from tracemix.recorder.formats.perfetto.parse import FORMAT, parse_perfetto
from tracemix.recorder.formats.perfetto.speeds import CoreSpeeds

__all__ = ["FORMAT", "Core", "CoreSpeeds", "parse_perfetto"]
