"""Keeps a kubeconfig user's credential current: the Authorization header and the TLS context of each request.

A credential is loaded again when it expires or the API server rejects it. If that fails, the request fails
too. It is never sent anonymously.
"""

import asyncio
import base64
import math
import ssl
import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from agent.cluster.exec_plugin import run_exec_plugin
from agent.cluster.kubeconfig import AuthProviderConfig, KubeconfigError, KubeContext, UserConfig
from agent.i18n import t

_RELOAD_SECONDS = 1
"""How long a credential that comes from a file or an auth provider is cached."""


@dataclass(frozen=True)
class Credential:
    authorization: str = field(repr=False)
    """The header's value. It is empty for a user who has only a client certificate."""
    tls_context: ssl.SSLContext


class CredentialProvider:
    def __init__(self, context: KubeContext) -> None:
        self._context = context
        # kubectl sends no credential over plain HTTP.
        self._user = context.user if context.cluster.uses_tls else UserConfig()
        self._credential: Credential | None = None
        self._key_pair = b""
        self._file_token = ""
        self._loaded_at = 0.0
        self._expires_at = 0.0
        self._loading: asyncio.Task[Credential] | None = None

    async def get_credential(self, *, rejected: Credential | None = None) -> Credential:
        """`rejected` is a credential that got a 401, so it is not taken from the cache. Raises KubeconfigError."""
        is_current = self._loaded_at <= time.time() < self._expires_at
        if self._credential and is_current and self._credential is not rejected:
            return self._credential
        if self._loading is None or self._loading.done():
            self._loading = asyncio.create_task(self._load_credential())
        # Requests share one load, and a request's timeout must not stop a slow plugin.
        return await asyncio.shield(self._loading)

    async def close(self) -> None:
        if self._loading:
            self._loading.cancel()
            await asyncio.gather(self._loading, return_exceptions=True)

    async def _load_credential(self) -> Credential:
        user = self._user
        has_header = bool(user.token or user.token_file or user.username)
        try:
            if user.exec and not (has_header or user.has_certificate):
                status = await run_exec_plugin(user.exec, self._context)
                key_pair = _join_key_pair(
                    (status.client_certificate_data or "").encode(), (status.client_key_data or "").encode()
                )
                authorization = _format_bearer(status.token or "")
                credential = await asyncio.to_thread(self._build_credential, authorization, key_pair)
                expiry = status.expiration_timestamp
                expires_at = expiry.timestamp() if expiry else math.inf
            else:
                credential = await asyncio.to_thread(self._read_credential)
                if user.auth_provider and not has_header:
                    token = await _get_oidc_token(user.auth_provider)
                    credential = replace(credential, authorization=_format_bearer(token))
                can_change = user.token_file or user.client_certificate or user.auth_provider
                expires_at = time.time() + _RELOAD_SECONDS if can_change else math.inf
        except OSError as error:
            raise KubeconfigError(describe_os_error(error)) from error
        self._credential, self._loaded_at, self._expires_at = credential, time.time(), expires_at
        return credential

    def _read_credential(self) -> Credential:
        user = self._user
        authorization = _format_bearer(self._read_token())
        if user.username and not authorization:
            authorization = "Basic " + base64.b64encode(f"{user.username}:{user.password}".encode()).decode()
        if not user.has_certificate:
            return self._build_credential(authorization, b"")
        try:
            certificate = user.client_certificate_data or _read_nonempty_file(user.client_certificate)
            key = user.client_key_data or _read_nonempty_file(user.client_key)
            return self._build_credential(authorization, _join_key_pair(certificate, key))
        except OSError, KubeconfigError:
            # A rotation replaces the certificate and its key one after the other.
            if self._credential is None:
                raise
            return replace(self._credential, authorization=authorization)

    def _read_token(self) -> str:
        """The last token that was read from `tokenFile`, or else `token`."""
        if self._user.token_file:
            try:
                self._file_token = _read_nonempty_file(self._user.token_file).decode(errors="replace")
            except OSError, KubeconfigError:
                if not (self._file_token or self._user.token):
                    raise
        return self._file_token or self._user.token

    def _build_credential(self, authorization: str, key_pair: bytes) -> Credential:
        # Connections are pooled by TLS context, so only a new certificate gets a new context.
        if self._credential and key_pair == self._key_pair:
            return Credential(authorization, self._credential.tls_context)
        tls_context = _build_tls_context(self._context, key_pair)
        self._key_pair = key_pair
        return Credential(authorization, tls_context)


def describe_os_error(error: OSError) -> str:
    if isinstance(error, ssl.SSLError):
        return t("A certificate or its key is invalid: {cause}.", cause=error.strerror or error)
    return f"{error.filename}: {error.strerror}."


def _read_nonempty_file(path: str) -> bytes:
    if content := Path(path).read_bytes().strip():
        return content
    raise KubeconfigError(t("{path} is empty.", path=path))


def _join_key_pair(certificate: bytes, key: bytes) -> bytes:
    return b"%b\n%b\n" % (certificate, key) if certificate else b""


def _format_bearer(token: str) -> str:
    if not token.isprintable():
        raise KubeconfigError(t("The token has a line break or another control character."))
    return f"Bearer {token}" if token else ""


def _build_tls_context(context: KubeContext, key_pair: bytes) -> ssl.SSLContext:
    tls_context = ssl.create_default_context(cadata=context.ca_bundle.decode("ascii", "ignore") or None)
    # The strict profile refuses a CA with no key identifier, as older EKS clusters have. kubectl accepts it.
    # The chain, the validity period and the host name are still verified.
    tls_context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if context.cluster.insecure_skip_tls_verify:
        tls_context.check_hostname = False
        tls_context.verify_mode = ssl.CERT_NONE
    if key_pair:
        with tempfile.NamedTemporaryFile(buffering=0) as file:  # `ssl` loads a key only from a file.
            file.write(key_pair)
            tls_context.load_cert_chain(file.name, password="")  # With None, an encrypted key would prompt.
    return tls_context


async def _get_oidc_token(provider: AuthProviderConfig) -> str:
    """The `id-token`. The library refreshes an expired one, in `provider.config` and not on disk."""
    from kubernetes.aio.client import Configuration
    from kubernetes.aio.config.kube_config import KubeConfigLoader

    kubeconfig: dict[str, Any] = {
        "clusters": [{"name": "oidc", "cluster": {}}],
        "users": [{"name": "oidc", "user": {"auth-provider": {"name": "oidc", "config": provider.config}}}],
        "contexts": [{"name": "oidc", "context": {"cluster": "oidc", "user": "oidc"}}],
    }
    try:
        await KubeConfigLoader(kubeconfig, "oidc").load_and_set(Configuration())
    except Exception as error:
        raise KubeconfigError(t("The OIDC token could not be refreshed: {cause}", cause=error)) from error
    return provider.config["id-token"]
