"""The trace table and its file, the run folder, event detection and the bundled library."""
