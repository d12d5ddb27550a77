"""Randomness that one seed decides."""

import hashlib

import numpy as np


def generator(*seed: object) -> np.random.RandomState:
    """Randomness for one purpose. Unlike Generator, RandomState gives the same numbers in every numpy version."""
    digest = hashlib.sha256(repr(seed).encode()).digest()
    return np.random.RandomState(np.frombuffer(digest, "<u4"))
