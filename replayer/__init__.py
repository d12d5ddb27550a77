"""Turns a trace into a plan and drives an engine through it."""
