"""The other end of a replay's connections."""
