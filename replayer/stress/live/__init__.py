"""Watching and steering a stress run while it goes on."""
