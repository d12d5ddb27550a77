"""Parsers of what Android's own services print."""
