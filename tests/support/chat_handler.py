"""Runs a chat handler by itself against its stand-in, with a list for an inbox."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

import uvicorn
from fastapi import FastAPI

from agent.artifacts import Source
from bot.replies import Button, Card, Code, Facts, Links, Markdown, Mention, Text
from tests.support.waiting import eventually


class Inbox(list):
    def __init__(self):
        super().__init__()
        self.failures = 0
        """How many events to fail to store."""

    async def __call__(self, event):
        if self.failures:
            self.failures -= 1
            raise OSError("the disk is full")
        self.append(event)


def everywhere(text):
    """A card with this text in every place that takes one."""
    return Card(
        title=text,
        blocks=[
            *(Text(text=text, style=style) for style in ("normal", "strong", "note", "warning")),
            Markdown(text=text),
            Code(text=text),
            Facts(items=[(text, text), ("Who", Mention(id=text))]),
            Links(
                items=[
                    Source(title=text, location=text),
                    Source(title=text, location=f"https://a.test/{text}"),
                ]
            ),
        ],
        buttons=[Button(label=text, action="a", value=text, asks=text)],
    )


def settings_for(server, kind, **changes):
    prefix = kind.model_config["env_prefix"]
    return kind(**{name.removeprefix(prefix).lower(): value for name, value in server.env.items()} | changes)


@asynccontextmanager
async def running(platform, server, inbox):
    async with AsyncExitStack() as stack:
        stack.push_async_callback(platform.close)
        await stack.enter_async_context(platform.listening(inbox))
        if router := platform.routes():
            address = await stack.enter_async_context(_serving(router))
            server.events_url = f"{address}/{platform.name}/events"
        await server.connected()
        await eventually(platform.connected)
        yield platform


@asynccontextmanager
async def _serving(router):
    app = FastAPI()
    app.include_router(router)
    http = uvicorn.Server(uvicorn.Config(app, host="127.0.0.1", port=0, log_config=None, lifespan="off"))
    task = asyncio.create_task(http.serve())
    try:
        await eventually(lambda: http.started)
        yield f"http://127.0.0.1:{http.servers[0].sockets[0].getsockname()[1]}"
    finally:
        http.should_exit = True
        await task
