"""strace logs: one file (-f) or one for each thread (-ff), with times from -tt, -ttt or -r."""

from tracemix.recorder.formats.strace.parse import FORMAT

__all__ = ["FORMAT"]
