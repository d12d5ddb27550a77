"""The keyed tags by which a connection names itself to the remote host."""

import hashlib

TAG_BYTES = 8
UDP_HEADER_BYTES = 12


def connection_tags(key: bytes, n: int) -> bytes:
    """The tags of connections 0 to n - 1, one after another."""
    return hashlib.shake_256(b"tracemix connections " + key).digest(TAG_BYTES * n)


def sync_tag(key: bytes) -> bytes:
    """The tag of the connections on which an engine agrees time zero."""
    return hashlib.shake_256(b"tracemix sync " + key).digest(TAG_BYTES)
