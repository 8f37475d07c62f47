"""A loopback server that speaks the OpenAI chat API from a script, and refuses what the real one refuses.

It tests our code, and says nothing about the quality of a model's answers.
"""

import asyncio
import inspect
import itertools
import json
from dataclasses import dataclass, field

from aiohttp import web

from tests.support.loopback import LoopbackServer

HANG = object()


@dataclass
class Call:
    name: str
    arguments: dict | str
    """A string is sent as it is, so it can be broken JSON."""


@dataclass
class Reply:
    """A reply with both text and calls, or with a chosen `finish_reason` such as `length`."""

    text: str = ""
    calls: list[Call] = field(default_factory=list)
    finish_reason: str | None = None
    """None selects `tool_calls` if there are calls, and `stop` otherwise."""


def convert_to_reply(scripted):
    if isinstance(scripted, Reply):
        return scripted
    if isinstance(scripted, str):
        return Reply(scripted)
    return Reply(calls=scripted if isinstance(scripted, list) else [scripted])


def call(tool, /, **arguments):
    return Call(tool, arguments)


class ModelServer(LoopbackServer):
    """Each reply is a text, a Call, a list of Calls, a Reply, an HTTP status, HANG, or a function of the request."""

    base_path = "/v1"
    cancels_handlers = True

    def __init__(self, host="127.0.0.1"):
        self.host = host
        self.requests = []
        self.refused = []
        self.replies = []
        self.otherwise = "Noted."
        self.delay = 0
        self.chunk_delay = 0
        self._ids = itertools.count(1)

    def script(self, *replies):
        self.replies.extend(replies)

    @property
    def env(self):
        return {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": "stand-in", "KUBEHAND_MODEL": "scripted"}

    def _routes(self):
        return [web.post("/v1/chat/completions", self._complete)]

    async def _complete(self, request):
        body = await request.json()
        self.requests.append(body)
        if problem := _problem(body):
            self.refused.append(problem)
            return _error(400, problem)
        reply = self.replies.pop(0) if self.replies else self.otherwise
        if callable(reply):
            reply = reply(body)
            reply = await reply if inspect.isawaitable(reply) else reply
        await asyncio.sleep(3600 if reply is HANG else self.delay)
        if isinstance(reply, int):
            return _error(reply, "scripted failure")
        reply = convert_to_reply(reply)
        message = self._message(reply)
        usage = {"prompt_tokens": round(request.content_length / 4.4), "completion_tokens": 20}
        usage["total_tokens"] = sum(usage.values())
        head = {"id": f"chatcmpl-{next(self._ids)}", "created": 1, "model": body["model"]}
        finish = reply.finish_reason or ("tool_calls" if reply.calls else "stop")
        if body.get("stream"):
            return await self._stream(
                request, head, message, finish, usage if "stream_options" in body else None
            )
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return web.json_response(head | {"object": "chat.completion", "choices": [choice], "usage": usage})

    def _message(self, reply):
        if not reply.calls:
            return {"role": "assistant", "content": reply.text}
        calls = [
            {
                "index": index,
                "id": f"call_{next(self._ids)}",
                "type": "function",
                "function": {
                    "name": one.name,
                    "arguments": one.arguments
                    if isinstance(one.arguments, str)
                    else json.dumps(one.arguments),
                },
            }
            for index, one in enumerate(reply.calls)
        ]
        return {"role": "assistant", "content": reply.text or None, "tool_calls": calls}

    async def _stream(self, request, head, message, finish, usage):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)

        async def send(**fields):
            chunk = head | {"object": "chat.completion.chunk"} | fields
            await response.write(f"data: {json.dumps(chunk)}\n\n".encode())

        text = message["content"]
        pieces = [{"role": "assistant", "content": text[i : i + 40]} for i in range(0, len(text or ""), 40)]
        if "tool_calls" in message or not pieces:
            pieces.append(message | {"content": None})
        for delta in pieces:
            await send(choices=[{"index": 0, "delta": delta, "finish_reason": None}])
            await asyncio.sleep(self.chunk_delay)
        await send(choices=[{"index": 0, "delta": {}, "finish_reason": finish}])
        if usage:
            await send(choices=[], usage=usage)
        await response.write(b"data: [DONE]\n\n")
        return response


def _error(status, message):
    return web.json_response({"error": {"message": message, "type": "invalid_request_error"}}, status=status)


def _problem(body):
    waiting = set()
    for message in body["messages"]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return "a message with role 'tool' must answer a preceding 'tool_calls'"
            waiting.remove(message["tool_call_id"])
            continue
        if waiting:
            break
        waiting = {one["id"] for one in message.get("tool_calls", [])}
        if any(len(call_id) > 40 for call_id in waiting):
            return "a tool call's id is longer than 40 characters"
        if message["role"] == "assistant" and not waiting and not message.get("content"):
            return "an assistant message needs content or tool_calls"
    if waiting:
        return f"tool_call_ids did not have response messages: {sorted(waiting)}"
    if body.get("tools") == []:
        return "'tools' is an empty array"
    return None
