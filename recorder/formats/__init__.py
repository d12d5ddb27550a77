"""Parsers of outside files: each turns a recording into a trace with its real names."""
