"""Comparison, energy, plots and reports."""
