"""What the Slack and Feishu stand-ins share: sockets, retries, rate limits, faults and a timeline."""

import asyncio
import math
import random
import time
from dataclasses import dataclass

from aiohttp import ClientError, ClientSession, web

from tests.support.loopback import LoopbackServer
from tests.support.waiting import eventually


class Unacknowledged(AssertionError):
    """No bot acknowledged an event."""


class Refusal(Exception):
    """The platform's error code, and what was wrong."""

    def __init__(self, code, why=""):
        super().__init__(f"{code} {why}".strip())
        self.code = code


@dataclass
class Moment:
    kind: str
    """event, click, ack, post, update, whisper or upload."""
    id: str
    """The `Sent.id`, a click's own ID, or the `Shown.ref`."""
    thread: str
    at: float
    """`time.monotonic()`."""


class ChatServer(LoopbackServer):
    retry_after = 3
    """Seconds until an unacknowledged message is sent again. A lost socket is noticed at once."""
    patience = 60
    """Seconds until `say` or `click` gives up. A late acknowledgement shows in `timeline`."""

    def __init__(self, host="127.0.0.1", *, enforce_rates=True, webhook=False, seed=0):
        self.host, self.enforce_rates, self.webhook = host, enforce_rates, webhook
        self.settings = {}
        self.events_url = None
        """With `webhook=True`, set this to the bot's endpoint."""
        self.refused = []
        """Requests that the real platform would refuse as wrong."""
        self.throttled = []
        """Requests that met a rate limit. That is no fault, if the bot then waits."""
        self.calls = []
        self.timeline = []
        self.sockets = []
        self._random = random.Random(seed)
        self._faults = (0, 0, None)
        self._buckets = {}
        self._acks = {}
        self._shown = {}
        self._threads = {}

    async def __aenter__(self):
        await super().__aenter__()
        self._http = ClientSession()
        return self

    async def __aexit__(self, *_):
        await self.drop_sockets()
        await self._http.close()
        await super().__aexit__()

    async def connected(self, bots=1):
        await eventually(
            lambda: self.events_url if self.webhook else len(self.sockets) >= bots, self.patience
        )

    async def drop_sockets(self):
        """Cut every connection, with no goodbye."""
        for socket in self.sockets:
            socket.transport.abort()
        self.sockets.clear()

    def inject(self, *, rate_limits=0.0, errors=0.0, seed=0, only=None):
        """Answer these shares of API calls (or of those named in `only`) with 429 and 500, doing nothing."""
        self._faults, self._fault_random = (rate_limits, errors, only), random.Random(seed)

    def shown(self, thread=None):
        refs = self._shown if thread is None else self._threads.get(thread, ())
        return [self._shown[ref] for ref in refs]

    def delete(self, shown):
        del self._shown[shown.ref]
        self._threads[shown.thread].remove(shown.ref)

    def _show(self, kind, shown):
        if shown.ref not in self._shown:
            self._threads.setdefault(shown.thread, []).append(shown.ref)
        self._shown[shown.ref] = shown
        self._note(kind, shown.ref, shown.thread)

    def _note(self, kind, id, thread):
        self.timeline.append(Moment(kind, id, thread, time.monotonic()))

    def _fault(self, call):
        """The status to fail this call with, if any."""
        self.calls.append(call)
        rate_limits, errors, only = self._faults
        if not (rate_limits or errors) or (only and call not in only):
            return None
        roll = self._fault_random.random()
        return 429 if roll < rate_limits else 500 if roll < rate_limits + errors else None

    def _wait_for_rate(self, key, per_second, burst):
        """Whole seconds until this limit has room, or 0 after taking some."""
        if not self.enforce_rates:
            return 0
        now = time.monotonic()
        room, then = self._buckets.get(key, (burst, now))
        room = min(burst, room + (now - then) * per_second)
        self._buckets[key] = (room - 1 if room >= 1 else room, now)
        if room >= 1:
            return 0
        self.throttled.append(key)
        return math.ceil((1 - room) / per_second)

    async def _serve_socket(self, request, on_frame, hello=None):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        socket.transport = request.transport
        if hello:
            await socket.send_json(hello)
        self.sockets.append(socket)
        try:
            async for frame in socket:
                await on_frame(socket, frame.data)
        except ConnectionError:
            pass
        finally:
            if socket in self.sockets:
                self.sockets.remove(socket)
            for owner, ack in list(self._acks.values()):
                if owner is socket and not ack.done():
                    ack.set_result(None)
        return socket

    def _acknowledge(self, delivery, answer):
        if delivery in self._acks and not (ack := self._acks[delivery][1]).done():
            ack.set_result(answer)

    async def _over_socket(self, delivery, send):
        socket = self._random.choice(self.sockets)
        ack = asyncio.get_running_loop().create_future()
        self._acks[delivery] = (socket, ack)
        try:
            await send(socket)
            return await ack
        finally:
            del self._acks[delivery]

    async def _deliver(self, payload, kind, id, thread, attempt=0):
        """Send until acknowledged, and return the answer. As on the real platforms, a click is sent once."""
        deadline = time.monotonic() + self.patience
        if kind == "event":
            self._note(kind, id, thread)
        while True:
            while not (self.events_url if self.webhook else self.sockets):
                await self.connected()
            if kind == "click":
                self._note(kind, id, thread)
            try:
                async with asyncio.timeout(self.retry_after if kind == "event" else self.patience):
                    answer = await self._send(payload, attempt)
            except OSError, ClientError:
                answer = None
            if answer is not None:
                self._note("ack", id, thread)
                return answer
            if kind == "click" or time.monotonic() > deadline:
                raise Unacknowledged(f"{kind} {id}")
            attempt += 1
            await asyncio.sleep(0.1)
