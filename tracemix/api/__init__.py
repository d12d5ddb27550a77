"""The public functions, one a module. They wire the parts together."""
