"""Records a program on this computer, with all of its child processes."""

from tracemix.recorder.local.program import Recording, record_program

__all__ = ["Recording", "record_program"]
