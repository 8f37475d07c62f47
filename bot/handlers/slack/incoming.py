"""Slack's events and clicks, turned into messages and clicks.

Bolt acknowledges only once a listener has returned, and not at all if it raised, so an event is
stored before Slack hears of it. Bolt would leave an event without a listener unacknowledged, and
Slack disables an app that does that often, so the listeners here take everything.
"""

import re
from collections.abc import Awaitable, Callable
from functools import partial

from slack_bolt.async_app import AsyncAck, AsyncApp, AsyncBoltRequest
from slack_bolt.authorization import AuthorizeResult

from agent.origin import Origin
from bot.handlers.pacing import persist
from bot.handlers.slack.api import Api, Json, sdk_log
from bot.handlers.slack.blocks import question
from bot.handlers.slack.directory import Directory, Identity
from bot.handlers.slack.text import as_typed
from bot.handlers.slack.threads import Threads
from bot.platform import Click, Message, Receive, Undeliverable

_ANY = re.compile("")
# Other subtypes are edits, deletions, joins and bots.
_WRITTEN_BY_A_PERSON = (None, "file_share", "thread_broadcast")


class Incoming:
    def __init__(
        self, api: Api, directory: Directory, threads: Threads, me: Identity, receive: Receive
    ) -> None:
        self._api, self._directory, self._threads = api, directory, threads
        self._me, self._receive = me, receive

    def app(self, signing_secret: str) -> AsyncApp:
        # Bolt's own authorisation calls Slack, and acknowledges the event if that call fails.
        async def authorize() -> AuthorizeResult:
            me = self._me
            return AuthorizeResult(enterprise_id=me.enterprise, team_id=me.team, bot_user_id=me.user)

        def acknowledged(handle: Callable[[Json], Awaitable[None]]) -> Callable[..., Awaitable[None]]:
            async def listener(body: Json, ack: AsyncAck) -> None:
                await handle(body)
                await ack()

            return listener

        async def on_event(body: Json, request: AsyncBoltRequest) -> None:
            await self._event(body, retried=request.headers.get("x-slack-retry-num", ["0"])[0] != "0")

        app = AsyncApp(
            name="kubehand",
            client=self._api.client,
            signing_secret=signing_secret,
            authorize=authorize,
            process_before_response=True,
            logger=sdk_log,
        )
        app.event(_ANY)(on_event)
        app.action(_ANY)(acknowledged(self._click))
        app.view("question")(acknowledged(self._answer))
        return app

    async def _event(self, body: Json, *, retried: bool) -> None:
        event = body["event"]
        if event["type"] == "assistant_thread_started":
            await self._threads.suggest(event["assistant_thread"])
            return
        direct = event["type"] == "message" and event.get("channel_type") == "im"
        if not (direct or event["type"] == "app_mention") or not _is_new_and_human(event):
            return
        channel, thread = event["channel"], event.get("thread_ts") or event["ts"]
        team = event.get("user_team") or event.get("team")
        origin = await self._origin(channel, thread, event["user"], team, body.get("is_ext_shared_channel"))
        if thread != event["ts"]:
            self._threads.saw_reply(origin)
        if direct and not retried:
            self._threads.show_status(origin)
        text = as_typed(event.get("text") or "", self._me.user, event.get("blocks") or ())
        await self._receive(
            Message(
                id=f"{channel}:{event['ts']}", origin=origin, text=text, has_files=bool(event.get("files"))
            )
        )

    async def _click(self, body: Json) -> None:
        button, container = body["actions"][0], body["container"]
        if button["action_id"].count("|") < 2 or "channel_id" not in container:
            return
        _, action, prompt = button["action_id"].split("|", 2)
        channel, value = container["channel_id"], button.get("value", "")
        thread = (
            container.get("thread_ts") or body.get("message", {}).get("thread_ts") or container["message_ts"]
        )
        if prompt:
            view = question(button["text"]["text"], prompt, "\n".join([channel, thread, action, value]))
            request = partial(self._api.write, "views.open", trigger_id=body["trigger_id"], view=view)
            await persist(request, unless=Undeliverable)
            return
        origin = await self._clicker(body, channel, thread)
        if thread != container["message_ts"]:
            self._threads.saw_reply(origin)
        click_id = f"{channel}:{origin.user}:{button['action_ts']}"
        await self._receive(Click(id=click_id, origin=origin, action=action, value=value))

    async def _answer(self, body: Json) -> None:
        view = body["view"]
        channel, thread, action, value = view["private_metadata"].split("\n", 3)
        text = view["state"]["values"]["answer"]["text"].get("value") or ""
        origin = await self._clicker(body, channel, thread)
        await self._receive(Click(id=view["id"], origin=origin, action=action, value=value, text=text))

    async def _clicker(self, body: Json, channel: str, thread: str) -> Origin:
        return await self._origin(channel, thread, body["user"]["id"], body["user"].get("team_id"), None)

    async def _origin(
        self, channel: str, thread: str, user: str, team: str | None, shared: bool | None
    ) -> Origin:
        direct, sharing = channel.startswith("D"), self._directory.sharing
        if shared is not None:
            sharing.heard(channel, shared)
        elif not direct:  # An event says whether its channel is shared, but a click does not.
            shared = await sharing.now(channel, or_last=True)
        return Origin(
            platform="slack",
            channel=channel,
            thread=thread,
            user=user,
            direct=direct,
            shared=bool(shared),
            # On Enterprise Grid another team may be a colleague's: only `person` can tell.
            external=team not in (None, "", self._me.team) and not self._me.enterprise,
        )


def _is_new_and_human(event: Json) -> bool:
    return (
        event.get("subtype") in _WRITTEN_BY_A_PERSON
        and event.get("user") not in (None, "USLACKBOT")
        and not event.get("bot_id")
        and "edited" not in event
    )
