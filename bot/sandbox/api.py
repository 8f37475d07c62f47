"""A small client for the sandbox's own use: plain JSON over aiohttp, with an administrator's rights.

It is separate from the bot's scoped client on purpose. The node and the shop stand for the world that
the bot looks at, so they share no code with it.
"""

import json
import ssl
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from typing import Any

import aiohttp

Json = dict[str, Any]

APPLY = "application/apply-patch+yaml"
MERGE = "application/merge-patch+json"
STRATEGIC = "application/strategic-merge-patch+json"


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


#: What a request raises when the server refuses it, or is restarting.
FAILURES = (ApiError, aiohttp.ClientError, OSError)


def timestamp(moment: datetime | None = None) -> str:
    return (moment or datetime.now(UTC)).strftime("%Y-%m-%dT%H:%M:%SZ")


def group_path(api_version: str) -> str:
    return "/api/v1" if api_version == "v1" else f"/apis/{api_version}"


def is_rolled_out(deployment: Json) -> bool:
    status, wanted = deployment.get("status", {}), deployment["spec"]["replicas"]
    return status.get("observedGeneration", 0) >= deployment["metadata"]["generation"] and all(
        status.get(count, 0) == wanted for count in ("replicas", "updatedReplicas", "availableReplicas")
    )


class Api:
    def __init__(self, server: str, tls: ssl.SSLContext, token: str | None) -> None:
        self._server = server.rstrip("/")
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=tls),
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=aiohttp.ClientTimeout(total=60),
        )

    async def close(self) -> None:
        await self._session.close()

    async def text(
        self, method: str, path: str, body: object = None, media: str = "application/json", **query: str
    ) -> str:
        async with self._session.request(
            method,
            self._server + path,
            params=query,
            data=None if body is None else json.dumps(body),
            headers={"Content-Type": media},
        ) as response:
            text = await response.text()
            if not response.ok:
                raise ApiError(response.status, text)
            return text

    async def request(
        self, method: str, path: str, body: object = None, media: str = "application/json", **query: str
    ) -> Json:
        answer: Json = json.loads(await self.text(method, path, body, media, **query))
        return answer

    async def find(self, path: str) -> Json | None:
        try:
            return await self.request("GET", path)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    async def watch(self, path: str, **query: str) -> AsyncIterator[Json]:
        """Yield events until the server ends the stream or reports that it has fallen behind."""
        async with self._session.get(
            self._server + path, params={"watch": "true", **query}, timeout=aiohttp.ClientTimeout()
        ) as response:
            response.raise_for_status()
            # aiohttp's own line reader has a limit that a large pod exceeds.
            rest = b""
            async for chunk in response.content.iter_any():
                *lines, rest = (rest + chunk).split(b"\n")
                for event in map(json.loads, lines):
                    if event["type"] == "ERROR":
                        return
                    yield event
