"""The process's one link to the API server: credentials, raw requests and their errors.

Nothing outside this package calls it. `Cluster` puts the caller's scope in front of every request.
"""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any
from urllib.parse import quote, urlencode
from urllib.request import getproxies

import aiohttp
import orjson
from multidict import CIMultiDict

from agent.cluster.credentials import Credential, CredentialProvider, describe_os_error
from agent.cluster.kubeconfig import DEFAULT_PATH, KubeconfigError, KubeContext, load_context
from agent.cluster.objects import Object
from agent.cluster.scope import Identity
from agent.errors import UserError
from agent.i18n import t

TIMEOUT = aiohttp.ClientTimeout(total=20, sock_connect=5)
# Each further one costs a TLS handshake and its buffers, and a burst should not flood the API server.
_REQUESTS_AT_ONCE = 24
# A watch event is one line, which must fit in the buffer.
_READ_BUFFER_BYTES = 2**21
_WARNING = re.compile(r'^\d+ \S+ "(.*)"$')
# Some refusals quote a whole object, ahead of the few words that give the cause.
_QUOTED_OBJECT = re.compile(r'(?<=Invalid value: ).{200,}[}"]: ', re.DOTALL)


class ApiError(UserError):
    """The API server refused a request. Status 0 means that no answer came."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    @property
    def passing(self) -> bool:
        """Whether the same request may work later, and so may also have worked unseen."""
        return self.status in (0, 429) or self.status >= 500


def is_outage(error: Exception) -> bool:
    """The cluster is down or busy. A 500 does not count: a malformed patch can get one, however often it is sent."""
    return isinstance(error, ApiError) and error.passing and error.status != 500


def is_access_failure(error: Exception) -> bool:
    """The cluster is down, or it refused the caller. Unlike a 404, `error` says nothing about any object."""
    return is_outage(error) or (isinstance(error, ApiError) and error.status in (401, 403))


class Connection:
    def __init__(self, context: KubeContext, credentials: CredentialProvider) -> None:
        self.context = context
        self.name = context.name
        self.default_namespace = context.namespace
        self._credentials = credentials
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),  # Watches stay open, and must not starve requests.
            # Looking for a proxy costs a thread hop on every request.
            trust_env=not context.is_in_cluster and bool(getproxies()),
            read_bufsize=_READ_BUFFER_BYTES,
        )
        self._room = asyncio.Semaphore(_REQUESTS_AT_ONCE)

    @asynccontextmanager
    async def stream(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
        headers: Mapping[str, str] | None = None,
        identity: Identity | None = None,
        limits: aiohttp.ClientTimeout = TIMEOUT,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """A successful response whose body is still unread."""
        sent = CIMultiDict({"Content-Type": "application/json", **(headers or {})})
        sent.extend(self._build_impersonation_headers(identity))
        given = {key: value for key, value in (query or {}).items() if value}
        cluster = self.context.cluster

        async def send_request(credential: Credential) -> aiohttp.ClientResponse:
            if credential.authorization:
                sent["Authorization"] = credential.authorization
            return await self._session.request(
                method,
                f"{cluster.server.rstrip('/')}{path}?{urlencode(given)}",
                headers=sent,
                data=None if body is None else json.dumps(body),
                timeout=limits,
                ssl=credential.tls_context,
                server_hostname=cluster.tls_server_name or None,
                proxy=cluster.proxy_url or None,
            )

        try:
            credential = await self._credentials.get_credential()
            response = await send_request(credential)
            if response.status == 401:  # The request was not processed, so a write may be repeated too.
                await response.read()
                if (renewed := await self._credentials.get_credential(rejected=credential)) != credential:
                    response = await send_request(renewed)
            async with response:
                if response.status >= 300:
                    raise await _refusal(response)
                yield response
        except KubeconfigError as error:
            # As an outage, because the plugin or the file worked when the process started.
            raise ApiError(0, str(error)) from error
        except (aiohttp.ClientError, TimeoutError) as error:
            cause = str(error) or t("timed out")
            raise ApiError(0, t("The Kubernetes API server did not answer: {cause}", cause=cause)) from error

    async def read(self, path: str, **options: Any) -> Object:
        """GET, tried once more if the server was busy or the connection dropped."""
        try:
            return (await self.send("GET", path, **options))[0]
        except ApiError as error:
            if not error.passing or isinstance(error.__cause__, TimeoutError):
                raise
        await asyncio.sleep(0.2)
        return (await self.send("GET", path, **options))[0]

    async def send(self, method: str, path: str, **options: Any) -> tuple[Object, list[str]]:
        """The response's object, and the API server's warnings about the request."""
        async with self._room, self.stream(method, path, **options) as response:
            warnings = [
                _WARNING.sub(r"\1", w).replace('\\"', '"') for w in response.headers.getall("Warning", [])
            ]
            return orjson.loads(await response.read()), warnings

    async def close(self) -> None:
        await self._session.close()

    def _build_impersonation_headers(self, identity: Identity | None) -> list[tuple[str, str]]:
        """For `identity`, or else for the kubeconfig's `as`."""
        user = self.context.user
        if identity and user.as_user:
            # Impersonation does not chain. The server would authorise `identity` against the credential's own
            # rights, which are the ones that `as` is there to give up.
            message = t(
                "The kubeconfig's user has `as: {user}`, which cannot be combined with `impersonation.enabled`. "
                "Remove one of them.",
                user=user.as_user,
            )
            raise ApiError(401, message)
        name, groups = (identity.user, identity.groups) if identity else (user.as_user, user.as_groups)
        headers = [("Impersonate-User", name)] if identity or name else []
        headers += [("Impersonate-Group", group) for group in groups]
        if user.as_uid:
            headers.append(("Impersonate-Uid", user.as_uid))
        for key, values in user.as_user_extra.items():
            headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
        return headers


async def _refusal(response: aiohttp.ClientResponse) -> ApiError:
    text = await response.text(errors="replace")
    if response.content_type == "application/json":
        text = orjson.loads(text).get("message", text)
    if response.status == 401:
        text = t("The Kubernetes API server rejected the credentials: {cause}", cause=text)
    return ApiError(response.status, _QUOTED_OBJECT.sub("", text).strip()[:2000] or f"HTTP {response.status}")


@asynccontextmanager
async def connect(kubeconfig: str | None, context: str | None = None) -> AsyncIterator[Connection]:
    """Use the files that `kubeconfig` lists, else `~/.kube/config`, else the pod's service account."""
    async with AsyncExitStack() as stack:
        try:
            selected = await asyncio.to_thread(load_context, kubeconfig, context)
            credentials = CredentialProvider(selected)
            stack.push_async_callback(credentials.close)
            await (
                credentials.get_credential()
            )  # An interactive login must not count against a request's timeout.
        except (KubeconfigError, OSError) as error:
            cause = describe_os_error(error) if isinstance(error, OSError) else error
            path = kubeconfig or DEFAULT_PATH
            message = t("Cannot use the kubeconfig {path}: {cause} Set KUBECONFIG.", path=path, cause=cause)
            raise UserError(message) from error
        connection = Connection(selected, credentials)
        stack.push_async_callback(connection.close)
        yield connection
