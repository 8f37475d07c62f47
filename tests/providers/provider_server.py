"""The base of the strict provider stand-ins: scripted replies, request validation and event streams."""

import itertools
import json
from abc import abstractmethod

from aiohttp import web

from tests.support.loopback import LoopbackServer
from tests.support.model import convert_to_reply

INPUT_TOKENS, OUTPUT_TOKENS = 100, 20


class RefusalError(Exception):
    def __init__(self, message, status=400):
        super().__init__(message)
        self.message, self.status = message, status


def require(condition, message, status=400):
    if not condition:
        raise RefusalError(message, status)


def split_text(text):
    return [text[index : index + 7] for index in range(0, len(text), 7)]


def encode_arguments(call):
    return call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)


def encode_event(event):
    return f"data: {event if isinstance(event, str) else json.dumps(event, ensure_ascii=False)}\n\n".encode()


def walk_schema(schema):
    yield schema
    for child in (*schema.get("properties", {}).values(), *schema.get("anyOf", ())):
        yield from walk_schema(child)
    if isinstance(schema.get("items"), dict):
        yield from walk_schema(schema["items"])


class ProviderServer(LoopbackServer):
    """Neither the URL nor the model's name identifies the provider, as behind a gateway."""

    base_path = "/v1"
    path = "/chat/completions"

    def __init__(self):
        self.requests = []
        """The bodies of the accepted requests."""
        self.refusals = []
        self.replies = []
        self.otherwise = "Noted."
        self._serial_numbers = itertools.count(1)

    @property
    def env(self):
        return {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": "stand-in", "KUBEHAND_MODEL": "team-model"}

    def script(self, *replies):
        self.replies.extend(replies)

    @abstractmethod
    def validate_request(self, body):
        """Raise RefusalError for a request that the provider refuses."""

    @abstractmethod
    def build_response(self, reply):
        """Return the body of a response that is not streamed."""

    @abstractmethod
    def build_events(self, response, body):
        """Yield the events that stream `response`."""

    def build_error(self, message):
        return {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": None}}

    def _routes(self):
        return [web.post(self.base_path + self.path, self._handle_request)]

    def _refuse_request(self, refusal):
        self.refusals.append(refusal.message)
        return web.json_response(self.build_error(refusal.message), status=refusal.status)

    async def _handle_request(self, request):
        body = await request.json()
        try:
            self.validate_request(body)
        except RefusalError as refusal:
            return self._refuse_request(refusal)
        self.requests.append(body)
        response = self.build_response(
            convert_to_reply(self.replies.pop(0) if self.replies else self.otherwise)
        )
        if not body.get("stream"):
            return web.json_response(response)
        stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await stream.prepare(request)
        await stream.write(b": keep-alive\n\n")
        for event in self.build_events(response, body):
            await stream.write(encode_event(event))
        return stream
