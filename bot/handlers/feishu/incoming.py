"""Feishu's events and clicks, turned into messages and clicks.

In a group a conversation is a topic, named by its first message. A direct chat is one running
conversation, whose thread is the chat's own ID, unless the person opens a topic there.
"""

import asyncio
import re
from collections import Counter
from urllib.parse import unquote

import orjson

from agent.commands.quotes import is_inside_value
from agent.origin import Origin
from bot.handlers.feishu.api import Json
from bot.handlers.feishu.directory import Chat, Directory
from bot.platform import Click, Message, Receive

_PLACEHOLDER = re.compile(r"(@_user_\d+|@_all)( ?)")
_LINK = re.compile(r"\[([^\s\[\]]+)\]\(((?:[^\s()]|\([^\s()]*\))+)\)")
_FILES = ("img", "media")
_RESPONSE_SECONDS = 0.25


class OpenClicks:
    """Feishu reverts an edit that reaches it before the response to a click on that card."""

    def __init__(self) -> None:
        self._cards: Counter[str] = Counter()

    def __contains__(self, card: str) -> bool:
        return card in self._cards

    def open(self, card: str) -> None:
        self._cards[card] += 1

    def close(self, card: str) -> None:
        """Called as the response leaves, which then needs a moment to arrive."""
        asyncio.get_running_loop().call_later(_RESPONSE_SECONDS, self._cards.__isub__, Counter([card]))

    async def answered(self, card: str) -> None:
        while card in self:  # noqa: ASYNC110
            await asyncio.sleep(0.05)


class Incoming:
    def __init__(self, directory: Directory, clicks: OpenClicks, bot: str, receive: Receive) -> None:
        self._directory, self._clicks, self._bot, self._receive = directory, clicks, bot, receive

    async def handle(self, body: Json) -> Json:
        """Store the event, and return the response. Whatever is not a message or a click is ignored."""
        header = body.get("header", {})
        if header.get("event_type") == "im.message.receive_v1":
            await self._message(header, body["event"])
        elif header.get("event_type") == "card.action.trigger":
            card = body["event"]["context"]["open_message_id"]
            self._clicks.open(card)
            try:
                await self._click(header, body["event"], card)
            finally:
                self._clicks.close(card)
        return {}

    async def _message(self, header: Json, event: Json) -> None:
        sender, message = event["sender"], event["message"]
        direct, channel = message["chat_type"] == "p2p", message["chat_id"]
        mentions = message.get("mentions") or ()
        names = {"@_all": "@all"} | {mention["key"]: f"@{mention['name']}" for mention in mentions}
        bot_keys = {mention["key"] for mention in mentions if mention["id"].get("open_id") == self._bot}
        if sender["sender_type"] != "user" or not (direct or bot_keys):
            return
        in_topic = not direct or message.get("thread_id")
        thread = (message.get("root_id") or message["message_id"]) if in_topic else channel
        chat = Chat(direct=True) if direct else await self._directory.chat_of_message(channel)
        origin = _origin(header, sender, sender["sender_id"]["open_id"], channel, thread, chat)
        text, has_files = _content(message["message_type"], message["content"])
        text = _PLACEHOLDER.sub(lambda found: _named(found, names, bot_keys), text).strip()
        await self._receive(Message(id=message["message_id"], origin=origin, text=text, has_files=has_files))

    async def _click(self, header: Json, event: Json, card: str) -> None:
        button, channel = event["action"].get("value"), event["context"]["open_chat_id"]
        if not isinstance(button, dict) or "action" not in button:
            return
        # A callback does not say which topic its card is in, so the button does.
        thread = button.get("thread") or card
        direct = thread == channel
        chat = Chat(direct=True) if direct else await self._directory.chats.now(channel, or_last=True)
        origin = _origin(header, event["operator"], event["operator"]["open_id"], channel, thread, chat)
        text = (event["action"].get("form_value") or {}).get(button.get("field"), "")
        await self._receive(
            Click(
                id=header["event_id"],
                origin=origin,
                action=button["action"],
                value=button["value"],
                text=text,
            )
        )


def _origin(header: Json, who: Json, user: str, channel: str, thread: str, chat: Chat) -> Origin:
    theirs, ours = who.get("tenant_key"), header.get("tenant_key")
    return Origin(
        platform="feishu",
        channel=channel,
        thread=thread,
        user=user,
        direct=chat.direct,
        shared=chat.shared,
        # Where the event does not say, the chat does: outsiders can only be in an external one.
        external=theirs != ours if theirs and ours else chat.shared,
    )


def _named(placeholder: re.Match[str], names: dict[str, str], bot_keys: set[str]) -> str:
    if placeholder[1] in bot_keys and not is_inside_value(placeholder.string, placeholder.start()):
        return ""
    return names.get(placeholder[1], placeholder[1]) + placeholder[2]


def _is_auto_link(label: str, target: str) -> bool:
    """Whether Feishu derived `target` from the typed `label`, by adding a scheme or percent-encoding."""
    typed, linked = (unquote(text).lower().rstrip("/") for text in (label, target))
    return linked in (typed, f"http://{typed}", f"https://{typed}", f"mailto:{typed}")


def _content(kind: str, content: str) -> tuple[str, bool]:
    """The text, and whether there is something beside it that the bot cannot read."""
    if kind == "text":
        text = orjson.loads(content)["text"]
        return _LINK.sub(lambda link: link[1] if _is_auto_link(link[1], link[2]) else link[0], text), False
    if kind != "post":
        return "", True
    post = orjson.loads(content)
    if "content" not in post:  # It is wrapped in its language: {"zh_cn": {...}}.
        post = next((inner for inner in post.values() if isinstance(inner, dict)), {})
    rows = post.get("content") or []
    lines = [post.get("title") or "", *("".join(map(_post_text, row)) for row in rows)]
    return "\n".join(lines), any(element["tag"] in _FILES for row in rows for element in row)


def _post_text(element: Json) -> str:
    text: str = element.get("text", "")
    if element["tag"] == "at":
        return str(element["user_id"])
    target = element.get("href", text)
    if element["tag"] == "a" and text not in target and not _is_auto_link(text, target):
        return f"{text} ({target})"
    return text
