"""Profiles, cocktails and app models."""
