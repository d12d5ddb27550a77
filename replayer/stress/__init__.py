"""Stress: a trace's sequences, fired at a controlled rate."""
