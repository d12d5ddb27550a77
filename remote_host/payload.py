"""Incompressible bytes to send."""

import os

PIECE_BYTES = 1 << 18
_POOL_BYTES = 1 << 22


class Payload:
    """Successive pieces of a random pool, far larger than the window of a link's compressor."""

    def __init__(self) -> None:
        self._pool = memoryview(os.urandom(_POOL_BYTES + PIECE_BYTES))
        self._at = 0

    def take(self, size: int) -> memoryview:
        """The next `size` bytes, at most PIECE_BYTES."""
        at = self._at
        self._at = (at + size) % _POOL_BYTES
        return self._pool[at : at + size]
