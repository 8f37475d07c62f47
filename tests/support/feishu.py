"""A stand-in for Feishu: the REST API, the long connection and the encrypted webhook.

Any ID is a valid colleague or chat until `add_user` or `add_channel` says otherwise. As in Feishu,
only a new message notifies, and an edit that comes before a click's response is lost.
"""

import asyncio
import base64
import hashlib
import itertools
import json
import os
import re
import time
from collections import Counter
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from aiohttp import web
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from tests.support.chat import Sent, Shown
from tests.support.chat_server import ChatServer, Refusal
from tests.support.feishu_cards import Reading

PERMISSIONS = json.loads((Path(__file__).parents[2] / "deploy/feishu-permissions.json").read_text())
TENANT, OTHER_TENANT, BOT = "home", "elsewhere", "ou_bot"
APP_ID, APP_SECRET, ENCRYPT_KEY, TOKEN = "cli_standin", "stand-in-secret", "stand-in-key", "stand-in-token"
AUTO_LINK = re.compile(r"\bhttps?://[\w./:?=&%-]+")
FRAME_BYTES = 4096
# For each call: its method, path and permission.
CALLS = {
    "token": ("POST", "/open-apis/auth/v3/tenant_access_token/internal", None),
    "endpoint": ("POST", "/callback/ws/endpoint", None),
    "bot": ("GET", "/open-apis/bot/v3/info", None),
    "scopes": ("GET", "/open-apis/application/v6/scopes", None),
    "chat": ("GET", "/open-apis/im/v1/chats/{id}", "im:chat:read"),
    "groups": ("GET", "/open-apis/contact/v3/group/member_belong", "contact:group:readonly"),
    "create": ("POST", "/open-apis/im/v1/messages", "im:message:send_as_bot"),
    "reply": ("POST", "/open-apis/im/v1/messages/{id}/reply", "im:message:send_as_bot"),
    "patch": ("PATCH", "/open-apis/im/v1/messages/{id}", "im:message:update"),
    "ephemeral": ("POST", "/open-apis/ephemeral/v1/send", "im:message:send_as_bot"),
    "file": ("POST", "/open-apis/im/v1/files", "im:resource"),
}


def sealed(payload, *, key=ENCRYPT_KEY, age=0):
    """A webhook request's body and headers."""
    plain, iv = json.dumps(payload).encode(), os.urandom(16)
    padding = 16 - len(plain) % 16
    encryptor = Cipher(algorithms.AES(hashlib.sha256(key.encode()).digest()), modes.CBC(iv)).encryptor()
    encrypted = iv + encryptor.update(plain + bytes([padding]) * padding) + encryptor.finalize()
    body = json.dumps({"encrypt": base64.b64encode(encrypted).decode()})
    timestamp, nonce = str(int(time.time() - age)), os.urandom(8).hex()
    return body, {
        "X-Lark-Request-Timestamp": timestamp,
        "X-Lark-Request-Nonce": nonce,
        "X-Lark-Signature": hashlib.sha256((timestamp + nonce + key + body).encode()).hexdigest(),
    }


class Limited(Exception):
    pass


class FeishuServer(ChatServer):
    channel, other_channel = "oc_ops", "oc_other"
    asker, approver, stranger = "ou_asker", "ou_approver", "ou_stranger"

    def __init__(self, host="127.0.0.1", **options):
        super().__init__(host, **options)
        self.scopes = set(PERMISSIONS["scopes"]["tenant"])
        self.groups = {}
        """The members of each user group."""
        self.access_token = "t-1"
        self.omitted = set()
        """Fields left out of a chat's information and of a click's operator."""
        self.recalled = set()
        """IDs of messages that their authors took back."""
        self._users, self._chats, self._events, self._files = {}, {}, {}, {}
        self._places, self._uuids, self._last_thread = {}, {}, {}
        self._open_clicks = Counter()
        self._counter = itertools.count(1)

    async def __aenter__(self):
        self._frame = (await asyncio.to_thread(import_module, "lark_oapi.ws.pb.pbbp2_pb2")).Frame
        return await super().__aenter__()

    @property
    def env(self):
        hook = {
            "FEISHU_MODE": "webhook",
            "FEISHU_ENCRYPT_KEY": ENCRYPT_KEY,
            "FEISHU_VERIFICATION_TOKEN": TOKEN,
        }
        app = {"FEISHU_APP_ID": APP_ID, "FEISHU_APP_SECRET": APP_SECRET, "FEISHU_DOMAIN": self.url}
        return app | (hook if self.webhook else {})

    def add_user(self, id=None, *, name=None, guest=False, external=False, groups=()):
        """Feishu has no guests: one is a member of another organisation."""
        id = id or f"ou_{next(self._counter)}"
        tenant = OTHER_TENANT if guest or external else TENANT
        self._users[id] = {"name": name or id.removeprefix("ou_").title(), "tenant_key": tenant}
        for group in groups:
            self.groups.setdefault(group, set()).add(id)
        return id

    def add_channel(self, id=None, *, shared=False, archived=False, mode="group", topics=True):
        id = id or f"oc_{next(self._counter)}"
        self._chats[id] = {
            "chat_mode": mode,
            "external": shared,
            "topics": topics,
            "chat_status": "dissolved" if archived else "normal",
        }
        return id

    async def say(
        self, text, *, user=None, channel=None, thread=None, direct=False, sender_type="user", **fields
    ):
        """`fields` replace those of the message: `message_type=..., content=..., mentions=...`."""
        user, id = user or self.asker, f"om_{next(self._counter)}"
        channel = self.add_channel(f"oc_with_{user}", mode="p2p") if direct else channel or self.channel
        text = AUTO_LINK.sub(r"[\g<0>](\g<0>)", text)
        message = {
            "message_id": id,
            "chat_id": channel,
            "chat_type": "p2p" if direct else "group",
            "message_type": "text",
            "content": json.dumps({"text": text if direct else f"@_user_1 {text}"}),
        }
        if not direct:
            message["mentions"] = [{"key": "@_user_1", "id": {"open_id": BOT}, "name": "kubehand"}]
        if thread and thread != channel:
            message |= {"root_id": thread, "parent_id": thread, "thread_id": f"omt_{thread}"}
        sender = {
            "sender_id": {"open_id": user},
            "sender_type": sender_type,
            "tenant_key": self._tenant(user),
        }
        sent = Sent(id, channel, thread or (channel if direct else id))
        self._places[id] = (channel, thread or id)
        self._last_thread[channel, user] = sent.thread
        self._events[id] = {"sender": sender, "message": message | fields}
        await self.redeliver(sent)
        return sent

    async def redeliver(self, sent):
        """With a new event ID, as Feishu may."""
        await self._deliver(
            self.envelope("im.message.receive_v1", self._events[sent.id]), "event", sent.id, sent.thread
        )

    async def edit(self, sent, text):
        """Feishu tells a bot nothing of an edit, but a later retry may carry the new text."""
        message = self._events[sent.id]["message"]
        message["content"] = json.dumps({"text": f"@_user_1 {text}" if "mentions" in message else text})
        await self.redeliver(sent)

    async def emit(self, kind, event):
        """Deliver any event."""
        await self._deliver(self.envelope(kind, event), "event", kind, "")

    async def click(self, shown, label, *, user=None, text=None):
        user = user or self.approver
        buttons = [button for button in Reading(shown.raw).buttons if button["label"] == label]
        assert buttons, f"no {label!r} among {shown.buttons}"
        action, field = {"tag": "button", "value": buttons[0]["value"]}, buttons[0]["field"]
        assert field or text is None, f"{label!r} asked for no text"
        if field and not text:
            return  # The client does not submit a form whose required field is empty.
        event = {
            "operator": self._trimmed({"open_id": user, "tenant_key": self._tenant(user)}),
            "action": action | ({"form_value": {field: text}} if field else {}),
            "context": {"open_message_id": shown.ref, "open_chat_id": shown.channel},
        }
        payload = self.envelope("card.action.trigger", event)
        self._last_thread[shown.channel, user] = shown.thread
        await self._deliver(payload, "click", payload["header"]["event_id"], shown.thread)

    def envelope(self, kind, event):
        header = {
            "event_id": f"ev{next(self._counter)}",
            "event_type": kind,
            "token": TOKEN,
            "tenant_key": TENANT,
        }
        return {
            "schema": "2.0",
            "header": header | {"create_time": str(time.time_ns() // 10**6)},
            "event": event,
        }

    def _trimmed(self, fields):
        return {key: value for key, value in fields.items() if key not in self.omitted}

    def _tenant(self, user):
        return self._users[user if user in self._users else self.add_user(user)]["tenant_key"]

    def _chat(self, id):
        return self._chats[id if id in self._chats else self.add_channel(id)]

    async def _send(self, payload, attempt):
        card = payload["event"].get("context", {}).get("open_message_id")
        self._open_clicks[card] += 1
        try:
            if self.webhook:
                body, headers = sealed(payload)
                async with self._http.post(self.events_url, data=body, headers=headers) as response:
                    return await response.json() if response.status == 200 else None
            id = f"frame{next(self._counter)}"
            return await self._over_socket(id, lambda socket: self._send_frames(socket, id, payload))
        finally:
            self._open_clicks[card] -= 1

    async def _send_frames(self, socket, id, payload):
        data = json.dumps(payload).encode()
        pieces = [data[start : start + FRAME_BYTES] for start in range(0, len(data), FRAME_BYTES)]
        for position, piece in enumerate(pieces):
            frame = self._frame(SeqID=0, LogID=0, service=1, method=1, payload=piece)
            headers = {"type": "event", "message_id": id, "trace_id": id, "sum": len(pieces), "seq": position}
            for key, value in headers.items():
                frame.headers.add(key=key, value=str(value))
            await socket.send_bytes(frame.SerializeToString())

    def _routes(self):
        calls = [web.route(method, path, self._api, name=name) for name, (method, path, _) in CALLS.items()]
        return [web.get("/socket", self._socket), *calls]

    async def _socket(self, request):
        async def on_frame(socket, data):
            frame = self._frame.FromString(data)
            if frame.method == 0:
                frame.headers[0].value = "pong"
                await socket.send_bytes(frame.SerializeToString())
            else:
                id = next(header.value for header in frame.headers if header.key == "message_id")
                answer = json.loads(frame.payload)
                self._acknowledge(id, answer if answer["code"] == 200 else None)

        if self._fault("socket"):
            return web.Response(status=500)
        return await self._serve_socket(request, on_frame)

    async def _api(self, request):
        call = request.match_info.route.name
        body = (
            await request.json()
            if request.content_type == "application/json" and request.body_exists
            else await request.post()
        )
        if (fault := self._fault(call)) == 500:
            return web.Response(status=500, text="Server Error")
        authorised = request.headers.get("Authorization") == f"Bearer {self.access_token}"
        if call not in ("token", "endpoint") and not authorised:
            return web.json_response({"code": 99991663, "msg": "invalid access token"}, status=400)
        if wait := 1 if fault else self._wait_for_rate(call, 1000 / 60, 50):
            limited = {"code": 99991400, "msg": "request trigger frequency limit"}
            return web.json_response(limited, status=429, headers={"x-ogw-ratelimit-reset": str(wait)})
        try:
            if (scope := CALLS[call][2]) and scope not in self.scopes:
                raise Refusal(99991672, scope)
            answer = getattr(self, f"_on_{call}")({**request.query, **request.match_info, **body})
        except Limited:
            return web.json_response({"code": 230020, "msg": "frequency limit"}, status=400)
        except Refusal as refusal:
            self.refused.append(f"{call}: {refusal}")
            status = 200 if call in ("token", "endpoint") else 400
            return web.json_response({"code": refusal.code, "msg": str(refusal)}, status=status)
        return web.json_response({"code": 0, **(answer if call in ("token", "bot") else {"data": answer})})

    def _on_token(self, args):
        if (args["app_id"], args["app_secret"]) != (APP_ID, APP_SECRET):
            raise Refusal(10014, "app secret invalid")
        return {"tenant_access_token": self.access_token, "expire": 7200}

    def _on_endpoint(self, args):
        self._on_token({"app_id": args["AppID"], "app_secret": args["AppSecret"]})
        url = f"ws{self.url.removeprefix('http')}/socket?device_id=1&service_id=1&access_key=secret-ticket"
        config = {"ReconnectCount": -1, "ReconnectInterval": 120, "ReconnectNonce": 30, "PingInterval": 120}
        return {"URL": url, "ClientConfig": config}

    def _on_bot(self, _):
        return {"bot": {"open_id": BOT, "app_name": "kubehand", "activate_status": 2}}

    def _on_scopes(self, _):
        return {"scopes": [{"scope_name": scope, "grant_status": 1} for scope in self.scopes]}

    def _on_chat(self, args):
        return self._trimmed(self._chat(args["id"]))

    def _on_groups(self, args):
        return {
            "group_list": [group for group, members in self.groups.items() if args["member_id"] in members]
        }

    def _on_file(self, args):
        key, content = f"file_{next(self._counter)}", args["file"].file.read()
        args["file"].file.close()
        if not content:
            raise Refusal(234010, "empty file")
        self._files[key] = (args["file_name"], content)
        return {"file_key": key}

    def _on_create(self, args):
        chat = args["receive_id"]
        return self._post(args, chat, chat if self._chat(chat)["chat_mode"] == "p2p" else None)

    def _on_reply(self, args):
        if args["id"] not in self._places or args["id"] in self.recalled:
            raise Refusal(230011, "the message is recalled")
        chat, thread = self._places[args["id"]]
        if args.get("reply_in_thread") and not self._chat(chat)["topics"]:
            raise Refusal(230071, "the group does not support replies in a topic")
        return self._post(args, chat, thread)

    def _post(self, args, chat, thread):
        if self._chat(chat)["chat_status"] != "normal":
            raise Refusal(232009, "the chat is dissolved")
        if len(uuid := args.get("uuid", "")) > 50:
            raise Refusal(230001, "uuid is too long")
        if uuid in self._uuids:
            return {"message_id": self._uuids[uuid]}
        if self._wait_for_rate(chat, 5, 5):
            raise Limited
        ref, content = f"om_{next(self._counter)}", json.loads(args["content"])
        if args["msg_type"] == "file":
            name, file = self._files[content["file_key"]]
            self._show("upload", Shown(ref, chat, thread or ref, name, file=file))
        else:
            self._show("post", self._read(content, ref, chat, thread or ref))
        self._places[ref] = (chat, ref if thread in (None, chat) else thread)
        if uuid:
            self._uuids[uuid] = ref
        return {"message_id": ref}

    def _on_patch(self, args):
        old = self._shown.get(args["id"])
        if old is None or old.only_for:
            raise Refusal(230011, "no such message")
        if self._wait_for_rate(old.ref, 5, 5):
            raise Limited
        new = self._read(json.loads(args["content"]), old.ref, old.channel, old.thread)
        if self._open_clicks[old.ref]:
            self.refused.append(f"patch: {old.ref} was edited before the click's response, and reverted")
        else:
            self._show("update", replace(new, pinged=old.pinged))
        return {}

    def _on_ephemeral(self, args):
        """It is shown in the chat, and filed here under the thread that its reader last wrote in."""
        chat, user = args["chat_id"], args["open_id"]
        if self._chat(chat)["chat_mode"] != "group":
            raise Refusal(18053, "only ordinary groups have private cards")
        shown = self._read(
            args["card"], f"om_{next(self._counter)}", chat, self._last_thread.get((chat, user), "")
        )
        self._show("whisper", replace(shown, only_for=user, pinged=[]))
        return {"message_id": shown.ref}

    def _read(self, card, ref, chat, thread):
        reading = Reading(card)
        labels = [button["label"] for button in reading.buttons]
        return Shown(ref, chat, thread, reading.text, labels, reading.pinged, raw=card)
