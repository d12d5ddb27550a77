"""The control protocol, shared by client and server: one signed request and its signed answer.

client: MAGIC                      server: MAGIC, version, nonce
client: nonce, proof               server: its own proof, or zeros if the secret is wrong
client: frame (command, body)      server: frame (status, JSON)
"""

import hmac
import secrets
import struct
from enum import IntEnum

MAGIC = b"tracemix"
VERSION = 1
DEFAULT_PORT = 7447
SECRET_VARIABLE = "TRACEMIX_SECRET"

NONCE_BYTES = 16
SIGNATURE_BYTES = 32
GREETING = struct.Struct(f"<{len(MAGIC)}sI{NONCE_BYTES}s")
FRAME = struct.Struct(f"<BQ{SIGNATURE_BYTES}s")


class Code(IntEnum):
    """What a frame holds."""

    UPLOAD = 1
    REPORT = 2
    FORGET = 3
    DONE = 100
    REFUSED = 101


def new_secret() -> str:
    return secrets.token_hex(16)


class Session:
    """Proofs and signatures that hold for one control connection only."""

    def __init__(self, secret: str, server_nonce: bytes, client_nonce: bytes) -> None:
        self._key = hmac.digest(secret.encode(), server_nonce + client_nonce, "sha256")
        self.client_proof = self._sign(b"client")
        self.server_proof = self._sign(b"server")

    def header(self, code: int, body: bytes | bytearray) -> bytes:
        """What goes before `body` on the wire."""
        return FRAME.pack(code, len(body), self._sign(b"frame", bytes([code]), body))

    def is_signed(self, header: bytes | bytearray, body: bytes | bytearray) -> bool:
        return hmac.compare_digest(header, self.header(header[0], body))

    def _sign(self, *parts: bytes | bytearray) -> bytes:
        signature = hmac.new(self._key, digestmod="sha256")
        for part in parts:
            signature.update(part)
        return signature.digest()
