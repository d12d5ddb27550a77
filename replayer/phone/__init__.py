"""A phone as the target of a replay."""
