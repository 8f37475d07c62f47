"""From a bearer token to the caller's name. Only digests are kept, and they are compared in constant time."""

import hashlib
import hmac
import os

from agent.errors import UserError
from agent.i18n import t
from agent.origin import Origin
from bot.handlers.http.config import ApiSettings, Token

PLATFORM = "http"
SHORTEST_SECRET = 32


class Tokens:
    def __init__(self, settings: ApiSettings) -> None:
        self._names: dict[bytes, str] = {}
        for token in settings.tokens:
            if (other := self._names.setdefault(_digest_of(token), token.name)) != token.name:
                raise UserError(
                    t("The API tokens {one} and {other} have the same secret.", one=other, other=token.name)
                )

    def caller(self, authorization: str) -> Origin | None:
        """Each token has a channel of its own, so the threads and notes of two tokens never meet."""
        scheme, _, secret = authorization.partition(" ")
        # A digest in the settings says nothing of its secret's length, so that is checked here.
        if scheme.lower() != "bearer" or len(secret := secret.strip()) < SHORTEST_SECRET:
            return None
        given = hashlib.sha256(secret.encode()).digest()
        users = [f"token:{name}" for known, name in self._names.items() if hmac.compare_digest(known, given)]
        return Origin(platform=PLATFORM, channel=users[0], user=users[0], direct=True) if users else None


def _digest_of(token: Token) -> bytes:
    if token.sha256:
        return bytes.fromhex(token.sha256)
    secret = os.environ.get(token.secret_env, "").strip()
    if len(secret) < SHORTEST_SECRET or not (secret.isascii() and secret.isprintable()):
        raise UserError(
            t(
                "The API token {name} needs a secret of at least {count} ASCII characters in {variable}: "
                "`openssl rand -hex 32` makes one.",
                name=token.name,
                count=SHORTEST_SECRET,
                variable=token.secret_env,
            )
        )
    return hashlib.sha256(secret.encode()).digest()
