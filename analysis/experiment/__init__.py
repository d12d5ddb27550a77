"""The statistics and the report of an experiment."""
