"""Perfetto traces: scheduling, file writes, network packets, states and frames."""

from tracemix.recorder.formats.perfetto.cpu import Core
from tracemix.recorder.formats.perfetto.parse import FORMAT, parse_perfetto

__all__ = ["FORMAT", "Core", "parse_perfetto"]
