"""A server that sends scripted bytes with scripted pauses, for tests of the transport."""

import asyncio

from aiohttp import web

from tests.providers.chat_servers import build_chunk
from tests.providers.provider_server import encode_event
from tests.support.loopback import LoopbackServer

DISCONNECT = object()
FINISH = build_chunk({}, "stop")


def build_text_chunk(text):
    return build_chunk({"content": text})


class RawServer(LoopbackServer):
    """A reply is a `web.Response`, or a list of events, bytes, pauses in seconds and DISCONNECT."""

    base_path = "/v1"
    cancels_handlers = True

    def __init__(self):
        self.replies = []
        self.documents = {}
        self.requests = []
        self.bodies = []

    def script(self, *replies):
        self.replies.extend(replies)

    def _routes(self):
        return [web.post("/{path:.*}", self._send_reply), web.get("/{path:.*}", self._send_document)]

    async def _send_document(self, request):
        if request.path not in self.documents:
            raise web.HTTPNotFound
        return web.json_response(self.documents[request.path])

    async def _send_reply(self, request):
        self.requests.append(request)
        self.bodies.append(await request.json())
        reply = self.replies.pop(0) if self.replies else [build_text_chunk("Noted."), FINISH]
        if isinstance(reply, web.Response):
            return reply
        stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await stream.prepare(request)
        for step in reply:
            if step is DISCONNECT:
                request.transport.close()
            elif isinstance(step, int | float):
                await asyncio.sleep(step)
            else:
                await stream.write(step if isinstance(step, bytes) else encode_event(step))
        return stream


def build_error_response(status, message, **headers):
    return web.json_response({"error": {"message": message}}, status=status, headers=headers)
