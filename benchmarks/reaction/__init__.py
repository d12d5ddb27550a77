"""Whether a replay reacts to a change of the system as the recorded program does."""
