"""Slack as a `Platform`: Socket Mode when there is an app token, and signed HTTP otherwise."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

import structlog
from fastapi import APIRouter, Request, Response
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp, AsyncBoltRequest
from slack_sdk.signature import SignatureVerifier
from slack_sdk.socket_mode.aiohttp import SocketModeClient

from agent.artifacts import Attachment
from agent.origin import Origin, Place
from bot.handlers.checks import cannot_start
from bot.handlers.looks import is_urgent
from bot.handlers.slack import blocks
from bot.handlers.slack.api import Api, Json, sdk_log
from bot.handlers.slack.checks import bad_app_token, bad_bot_token, run_checks, socket_url
from bot.handlers.slack.config import SlackSettings
from bot.handlers.slack.directory import Directory, is_group
from bot.handlers.slack.incoming import Incoming
from bot.handlers.slack.threads import Threads
from bot.handlers.webhooks import read_body
from bot.platform import Check, Person, Receive
from bot.replies import Card

log = structlog.get_logger()


class Slack:
    name = "slack"

    def __init__(self, settings: SlackSettings) -> None:
        self._settings = settings
        self._api = Api(settings)
        self._directory = Directory(self._api)
        self._threads = Threads(self._api)
        self._app: AsyncApp | None = None
        self._socket: SocketModeClient | None = None

    @asynccontextmanager
    async def listening(self, receive: Receive) -> AsyncIterator[None]:
        try:
            me = await self._directory.me()
        except Exception as error:
            raise cannot_start(bad_bot_token(error)) from None
        incoming = Incoming(self._api, self._directory, self._threads, me, receive)
        self._app = incoming.app(self._settings.signing_secret.get_secret_value())
        try:
            async with AsyncExitStack() as stack:
                if self._settings.app_token:
                    await self._open_socket(self._app, stack)
                yield
        finally:
            self._app = self._socket = None

    async def _open_socket(self, app: AsyncApp, stack: AsyncExitStack) -> None:
        # Left to itself, the SDK would retry a wrong token for ever.
        try:
            url = await socket_url(self._api, self._settings)
        except Exception as error:
            raise cannot_start(bad_app_token(error)) from None
        handler = AsyncSocketModeHandler(app, self._settings.app_token.get_secret_value(), logger=sdk_log)
        self._socket = handler.client
        stack.push_async_callback(self._socket.close)
        self._socket.wss_uri, self._socket.proxy = url, self._api.client.proxy
        await self._socket.connect()  # type: ignore[no-untyped-call]
        watch = asyncio.create_task(_reconnect_promptly(self._socket))
        stack.push_async_callback(asyncio.wait, [watch])
        stack.callback(watch.cancel)

    def routes(self) -> APIRouter | None:
        if self._settings.app_token:
            return None
        router = APIRouter()
        router.add_api_route("/slack/events", self._serve, methods=["POST"], include_in_schema=False)
        return router

    async def _serve(self, request: Request) -> Response:
        body, headers = await read_body(request), dict(request.headers)
        # Bolt parses a body before it verifies it, and verifies nothing that calls itself an SSL check.
        verifier = SignatureVerifier(self._settings.signing_secret.get_secret_value())
        try:
            signed = verifier.is_valid_request(body, headers)
        except ValueError, TypeError, OverflowError:
            signed = False
        if not signed:
            return Response(status_code=401)
        if self._app is None:
            return Response(status_code=503)
        answer = await self._app.async_dispatch(AsyncBoltRequest(body=body.decode(), headers={**headers}))
        return Response(answer.body, answer.status, answer.first_headers_without_set_cookie())

    async def connected(self) -> bool:
        if self._settings.app_token:
            return self._socket is not None and await self._socket.is_connected()
        return self._app is not None

    def fits(self, card: Card) -> bool:
        return blocks.fits(card)

    async def post(self, place: Place, card: Card, key: str) -> str:
        message = {**_address(place), **blocks.render(card), "unfurl_links": False, "unfurl_media": False}
        posted = await self._api.write("chat.postMessage", urgent=is_urgent(card), **message)
        self._threads.saw_reply(place)
        self._threads.end_status(place)
        return str(posted["ts"])

    async def update(self, place: Place, ref: str, card: Card, *, passing: bool = False) -> None:
        message = {"channel": place.channel, "ts": ref, **blocks.render(card)}
        await self._api.edit(passing=passing, urgent=is_urgent(card), **message)

    async def whisper(self, origin: Origin, card: Card) -> None:
        if origin.direct:
            await self.post(origin, card, "")
            return
        # Slack accepts an ephemeral message for a thread that has no replies yet, but never shows it.
        address = _address(origin) if self._threads.has_replies(origin) else {"channel": origin.channel}
        await self._api.write("chat.postEphemeral", user=origin.user, **address, **blocks.render(card))

    async def upload(self, place: Place, file: Attachment) -> None:
        content = file.content or b"\n"  # Slack refuses an empty file.
        request = partial(
            self._api.client.files_upload_v2, filename=file.name, file=content, **_address(place)
        )
        await self._api.send("files", request)

    async def person(self, origin: Origin) -> Person:
        return await self._directory.person(origin)

    async def is_shared(self, channel: str) -> bool:
        return await self._directory.sharing.now(channel, or_last=False)

    async def in_group(self, user: str, group: str) -> bool:
        return is_group(group) and user in await self._directory.members(group)

    async def checks(self) -> list[Check]:
        return await run_checks(self._api, self._settings)

    async def close(self) -> None:
        await self._threads.close()
        await self._api.close()


def _address(place: Place) -> Json:
    return {"channel": place.channel, **({"thread_ts": place.thread} if place.thread else {})}


async def _reconnect_promptly(socket: SocketModeClient) -> None:
    """The SDK takes up to ten seconds to notice a cut, and Slack never repeats a click that it could not send."""
    pause = 0.5
    while True:
        await asyncio.sleep(pause)
        try:
            if not await socket.is_connected():
                # A URL soon expires, and the SDK would go on trying it.
                async with asyncio.timeout(30):
                    await socket.connect_to_new_endpoint()
            pause = 0.5
        except Exception as error:
            log.warning("slack connection failed", error=type(error).__name__)
            pause = min(pause * 2, 30)
