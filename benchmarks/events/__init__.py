"""Event detection against the true outside events of scripted apps: python -m benchmarks.events"""
