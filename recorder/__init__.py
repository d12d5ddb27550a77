"""Live recording, and the parsers of recordings made by other tools."""
