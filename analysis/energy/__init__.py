"""Joules from each kind of meter, or the reason why there is no sound figure."""
