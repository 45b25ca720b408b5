"""Encrypts and authenticates with the key that the daemon and its workers share."""

import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

NONCE_BYTES = 12


class Seal:
    def __init__(self, key: bytes) -> None:
        self._key = key
        self._cipher = AESGCM(self._derive("payloads", 32))

    def _derive(self, purpose: str, length: int) -> bytes:
        return HKDF(SHA256(), length, salt=None, info=f"order_taker {purpose}".encode()).derive(self._key)

    @property
    def fingerprint(self) -> str:
        """For people to compare between machines."""
        return self._derive("fingerprint", 4).hex()

    def queue_of(self, worker: str) -> str:
        """It tells the server nothing, and a worker with another key never takes this one's tasks."""
        return self._derive(f"queue {worker}", 16).hex()

    def close(self, content: bytes) -> bytes:
        nonce = os.urandom(NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, content, None)

    def open(self, sealed: bytes) -> bytes | None:
        try:
            return self._cipher.decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], None)
        except (InvalidTag, ValueError):
            return None
