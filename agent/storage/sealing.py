"""Encryption for what a change must remember unmasked: the object before and after it."""

import base64
import hashlib
import os
import secrets
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken

from agent.errors import UserError
from agent.i18n import t

KEY_FILE = "key"


class Seal:
    def __init__(self, key: str) -> None:
        self._fernet = Fernet(base64.urlsafe_b64encode(hashlib.sha256(key.strip().encode()).digest()))

    def close(self, data: bytes) -> str:
        return self._fernet.encrypt(zlib.compress(data)).decode()

    def open(self, sealed: str) -> bytes:
        try:
            return zlib.decompress(self._fernet.decrypt(sealed))
        except InvalidToken as error:
            raise UserError(
                t("This change was stored under another encryption key. Ask for it again.")
            ) from error


def stored_key(home: Path) -> str:
    """The key in the state folder, made on first use."""
    path = home / KEY_FILE
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=home) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(32))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)  # Of two processes that start together, one wins whole.
    return path.read_text()
