"""Records apps on a phone."""
