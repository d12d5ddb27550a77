"""Experiments: variants compared over shuffled rounds of replays, unattended and resumable."""
